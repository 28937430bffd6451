// Stands in for Google Fonts, which `next/font/google` downloads from while the shop is built.
'use strict';

const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const vm = require('node:vm');
const { filesUnder } = require('./files');

const SHOP = String(process.env.TILLPROOF_SHOP);
const SCRIPT = /\.([cm]?[jt]sx?|mdx)$/;
const IMPORT = /import\s*\{([^}]*)\}\s*from\s*['"]@?next\/font\/google['"]/g;
const COMMENT = /\/\/.*|\/\*[^]*?\*\//g;
const LONGEST_CALL = 4000;
// It names no file to download, so text is shown in the fallback font.
const STYLESHEET = "@font-face { font-family: 'Absent'; src: local('Absent'); }";

/**
 * Next allows only literals in a font's options.
 * @param {string} text from just after the call's opening bracket
 */
function optionsIn(text) {
  for (const { index } of text.matchAll(/\)/g)) {
    try {
      return JSON.parse(vm.runInNewContext(`JSON.stringify([${text.slice(0, index)}][0] ?? {})`));
    } catch {
      // that bracket was in a string or a comment
    }
  }
  return {};
}

/**
 * @param {string} source
 * @returns {Generator<[string, object]>} each font, with its options
 */
function* fontsIn(source) {
  for (const [, names] of source.matchAll(IMPORT)) {
    for (const [, font, alias = font] of names.replace(COMMENT, '').matchAll(/(\w+)(?:\s+as\s+(\w+))?/g)) {
      for (const call of source.matchAll(new RegExp(`\\b${alias}\\s*\\(`, 'g'))) {
        const start = call.index + call[0].length;
        yield [font, optionsIn(source.slice(start, start + LONGEST_CALL))];
      }
    }
  }
}

/**
 * By Next's own functions, since the address must be the very one that it will ask for.
 * @param {string} next the package's folder
 * @param {string} font
 * @param {object} options
 * @returns {string[]}
 */
function addressOf(next, font, options) {
  const own = (/** @type {string} */ name) => require(`${next}/dist/compiled/@next/font/dist/google/${name}`);
  try {
    const call = own('validate-google-font-function-call').validateGoogleFontFunctionCall(font, options);
    const axes = own('get-font-axes').getFontAxes(call.fontFamily, call.weights, call.styles, call.selectedVariableAxes);
    return [own('get-google-fonts-url').getGoogleFontsUrl(call.fontFamily, axes, call.display)];
  } catch {
    return []; // if the build uses this call, it will say what is wrong with it
  }
}

/**
 * webpack looks an address up in the module, so any will do. Turbopack copies it first, and needs them all listed.
 * @param {string} next the package's folder
 * @returns {string} the module's path
 */
function writeResponses(next) {
  const addresses = [...filesUnder(SHOP, (name) => name !== 'node_modules' && !name.startsWith('.'))]
    .filter((file) => SCRIPT.test(file))
    .flatMap((file) => [...fontsIn(fs.readFileSync(file, 'utf8'))])
    .flatMap(([font, options]) => addressOf(next, font, options));
  const listed = JSON.stringify(Object.fromEntries(addresses.map((address) => [address, STYLESHEET])));
  const others = `(listed, key) => (String(key).startsWith('https:') ? ${JSON.stringify(STYLESHEET)} : listed[key])`;
  const file = path.join(fs.mkdtempSync(path.join(os.tmpdir(), 'fonts-')), 'responses.js');
  fs.writeFileSync(file, `module.exports = new Proxy(${listed}, { get: ${others} });\n`);
  return file;
}

module.exports = { writeResponses };
