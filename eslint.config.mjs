import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['.venv/', 'out/', 'dist/'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: 'error', 'prefer-const': 'error' },
  },
  { files: ['engine/**/*.js'], languageOptions: { globals: globals.browser } },
  { files: ['adapters/**/*.js'], languageOptions: { sourceType: 'commonjs' } },
];
