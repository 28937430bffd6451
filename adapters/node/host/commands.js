// Starts the shop's shell commands, and remembers how they ended.
'use strict';

const { spawn } = require('node:child_process');
const { constants } = require('node:os');

const PRELOAD = require.resolve('../preload/index.js');

/**
 * @typedef {object} Start
 * @property {string} id
 * @property {string} shell
 * @property {Record<string, string>} env
 * @property {boolean} controlled
 * @property {string} actor
 */

class Commands {
  /** @param {string} hostAddress where preloads find this host */
  constructor(hostAddress) {
    this.hostAddress = hostAddress;
    /** @type {Record<string, number>} */
    this.exits = {};
  }

  /** @param {Start} command */
  start({ id, shell, env, controlled, actor }) {
    /** @type {NodeJS.ProcessEnv} */
    const whole = { ...process.env, npm_config_update_notifier: 'false', ...env };
    whole.NODE_EXTRA_CA_CERTS = process.env.TILLPROOF_CA;
    if (controlled) {
      whole.NODE_OPTIONS = `--require ${PRELOAD} ${env.NODE_OPTIONS ?? ''}`.trim();
      whole.TILLPROOF_HOST = this.hostAddress;
      whole.TILLPROOF_ACTOR = actor;
    }
    delete this.exits[id];
    // Detached, so that a shop that signals its own process group does not take the host with it.
    const child = spawn('/bin/sh', ['-c', shell], { env: whole, stdio: ['ignore', 'inherit', 'inherit'], detached: true });
    child.on('exit', (code, signal) => {
      this.exits[id] = signal ? 128 + constants.signals[signal] : Number(code);
    });
    child.on('error', (error) => {
      console.error(`tillproof adapter: ${error.message}`);
      this.exits[id] = 127;
    });
  }

  killAll() {
    // -1 means every process that we may signal, which is only the shop in a process namespace of our own.
    if (process.ppid > 1) throw new Error('The host is not at the root of a sandbox.');
    try {
      process.kill(-1, 'SIGKILL');
    } catch {
      // none was left
    }
  }
}

module.exports = { Commands };
