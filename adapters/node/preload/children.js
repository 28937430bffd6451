// A child process stays under control, and is its parent actor's work, even when the shop gives it an environment.
'use strict';

const children = require('node:child_process');
const { offspring } = require('./context');
const { wrap } = require('./wrap');

const PRELOAD = `--require ${require.resolve('./index.js')}`;
const OURS = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => name.startsWith('TILLPROOF_') || name === 'NODE_EXTRA_CA_CERTS'),
);

/** @param {NodeJS.ProcessEnv} env */
function controlled(env) {
  const options = env.NODE_OPTIONS ?? '';
  const name = offspring('child');
  return {
    ...env,
    ...OURS,
    NODE_OPTIONS: options.includes(PRELOAD) ? options : `${PRELOAD} ${options}`.trim(),
    TILLPROOF_ACTOR: name.startsWith('worker:') ? '' : name,
  };
}

function install() {
  // spawn, fork, exec and execFile all end here.
  wrap(children.ChildProcess.prototype, 'spawn', (spawn) => function (options) {
    const pairs = /** @type {string[]} */ (options.envPairs ?? []);
    const env = Object.fromEntries(pairs.map((pair) => [pair.split('=', 1)[0], pair.slice(pair.indexOf('=') + 1)]));
    const envPairs = Object.entries(controlled(env)).map(([name, value]) => `${name}=${value}`);
    return spawn.call(this, { ...options, envPairs });
  });

  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    wrap(children, name, (run) => function (command, ...rest) {
      const options = rest.find((value) => value && typeof value === 'object' && !Array.isArray(value));
      const list = rest.filter(Array.isArray);
      return run.call(this, command, ...list, { ...options, env: controlled(options?.env ?? process.env) });
    });
  }
}

module.exports = { install };
