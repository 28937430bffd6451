// Puts virtual timers behind every way that Node offers to wait.
'use strict';

const { syncBuiltinESMExports } = require('node:module');
const net = require('node:net');
const timers = require('node:timers');
const promises = require('node:timers/promises');
const { promisify } = require('node:util');
const { background, current, here, within } = require('./context');
const { Timeout } = require('./timeout');
const { wrap } = require('./wrap');

/** @typedef {{ signal?: AbortSignal, ref?: boolean }} WaitOptions */

/**
 * @param {unknown} delay
 * @param {unknown} [value]
 * @param {WaitOptions} [options]
 */
function wait(delay, value, { signal, ref = true } = {}) {
  return new Promise((resolve, reject) => {
    const abort = () => {
      timer.close();
      const error = new Error('The operation was aborted', { cause: signal?.reason });
      reject(Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' }));
    };
    const finish = () => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    };
    const timer = new Timeout(finish, delay, false);
    if (!ref) timer.unref();
    if (signal?.aborted) abort();
    else signal?.addEventListener('abort', abort, { once: true });
  });
}

/** @param {Parameters<typeof wait>} args */
async function* waitRepeatedly(...args) {
  for (;;) yield await wait(...args);
}

function installCallbacks() {
  for (const [set, clear] of [['setTimeout', 'clearTimeout'], ['setInterval', 'clearInterval']]) {
    const repeats = set === 'setInterval';
    wrap(timers, set, (real) => {
      /** @type {import('./wrap').AnyFunction} */
      const virtual = (callback, delay, ...args) => {
        if (typeof callback !== 'function') return real(callback); // for Node's own error
        /** @type {Timeout} */
        const timer = new Timeout(() => callback.apply(timer, args), delay, repeats);
        return timer;
      };
      return repeats ? virtual : Object.assign(virtual, { [promisify.custom]: wait });
    });
    wrap(timers, clear, (real) => (handle) => void (Timeout.find(handle)?.close() ?? real(handle)));
  }
  // Still real. Libraries put work off this way, and the shop's line would be lost with the stack.
  wrap(timers, 'setImmediate', (real) => (...args) =>
    current().actor === background.actor ? real(...args) : within(here(), () => real(...args)));

  const { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval } = timers;
  Object.assign(globalThis, { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval });
}

function installPromises() {
  Object.assign(promises, { setTimeout: wait, setInterval: waitRepeatedly });
  Object.assign(promises.scheduler, {
    wait: (/** @type {number} */ delay, /** @type {WaitOptions} */ options) => wait(delay, undefined, options),
  });
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    const reason = new DOMException('The operation was aborted due to timeout', 'TimeoutError');
    new Timeout(() => controller.abort(reason), delay, false).asDeadline().unref();
    return controller.signal;
  };
}

/** Keep-alive and client timeouts rest on this. On real time they would close connections at random. */
function installSockets() {
  /** @type {WeakMap<net.Socket, Timeout | undefined>} */
  const idle = new WeakMap();

  wrap(net.Socket.prototype, 'setTimeout', (real) => function (delay, callback) {
    real.call(this, delay, callback); // checks the arguments and adds the listener
    real.call(this, 0);
    if (this.destroyed) return this;
    this.timeout = delay;
    idle.get(this)?.close();
    idle.set(this, delay > 0 ? new Timeout(() => this.emit('timeout'), delay, false).unref() : undefined);
    return this;
  });
  wrap(net.Socket.prototype, '_destroy', (real) => function (...args) {
    idle.get(this)?.close();
    return real.apply(this, args);
  });
  // Node calls this on every read and write.
  wrap(net.Socket.prototype, '_unrefTimer', (real) => function () {
    idle.get(this)?.refresh();
    return real.call(this);
  });
}

function install() {
  installCallbacks();
  installPromises();
  installSockets();
  syncBuiltinESMExports();
}

module.exports = { install };
