// The globals of one request. They are made afresh, so that nothing in memory outlives it.
'use strict';

const vm = require('node:vm');

const SHARED = {
  ...{ Buffer, Uint8Array, ArrayBuffer, TextEncoder, TextDecoder, URL, URLSearchParams, AbortController, AbortSignal },
  ...{ Date, performance, structuredClone, atob, btoa, crypto: globalThis.crypto },
};
/** @type {Record<string, object>} */
const MODULES = { crypto: require('node:crypto'), buffer: { Buffer }, assert: require('node:assert') };

/**
 * What requests share takes no new property, so that none can leave a note for the next.
 * @param {unknown} value
 * @param {Set<unknown>} seen
 */
function close(value, seen) {
  if (Object(value) !== value || seen.has(value) || ArrayBuffer.isView(value)) return;
  seen.add(value);
  Object.preventExtensions(value);
  for (const { value: inner } of Object.values(Object.getOwnPropertyDescriptors(value))) close(inner, seen);
}
// Node's own code adds to these as it goes.
close([SHARED, MODULES], new Set([Error, performance, globalThis.crypto]));

class Realm {
  isAlive = true;
  /** @type {Set<NodeJS.Timeout>} */
  #timers = new Set();
  #context;

  /** @param {(error: unknown) => void} fail is given what a timer's callback throws */
  constructor(fail) {
    /** @type {(work: Function, args: unknown[]) => () => void} */
    const guarded = (work, args) => () => {
      try {
        if (this.isAlive) work(...args);
      } catch (error) {
        fail(error);
      }
    };
    /** @type {(set: typeof setInterval) => (work: Function, delay?: number, ...args: unknown[]) => NodeJS.Timeout} */
    const timing = (set) => (work, delay, ...args) => {
      const timer = set(guarded(work, args), delay);
      this.#timers.add(timer);
      return this.isAlive ? timer : timer.close();
    };
    const soon = (/** @type {Function} */ work, /** @type {unknown[]} */ ...args) => queueMicrotask(guarded(work, args));
    const own = { setTimeout: timing(setTimeout), setInterval: timing(setInterval), setImmediate: soon, queueMicrotask: soon };
    const clear = (/** @type {NodeJS.Timeout} */ timer) => clearTimeout(timer);
    const sleep = (/** @type {number} */ delay, /** @type {unknown} */ value) => new Promise((done) => own.setTimeout(done, delay, value));
    /** @type {Record<string, object>} */
    const modules = { ...MODULES, timers: own, 'timers/promises': { setTimeout: sleep } };

    this.require = (/** @type {string} */ name) => {
      const bare = String(name).replace(/^node:/, '');
      if (!Object.hasOwn(modules, bare)) throw new Error(`a solution may import node:crypto, and not ${name}`);
      return modules[bare];
    };
    // A new context has a console of its own, which prints nothing.
    this.#context = vm.createContext({ ...SHARED, ...own, clearTimeout: clear, clearInterval: clear, process: { env: {}, nextTick: soon } });
  }

  /** @param {vm.Script} script */
  run(script) {
    return script.runInContext(this.#context);
  }

  end() {
    this.isAlive = false;
    for (const timer of this.#timers) timer.close();
  }
}

module.exports = { Realm };
