// Timers that fire only when the engine says so, and the connection to the host that it says so through.
'use strict';

const net = require('node:net');
const { now } = require('./clock');
const { current, within } = require('./context');
const { caller } = require('./source');

const LONGEST = 2 ** 31 - 1;
const LONGEST_PROMPT = 20;
const { setImmediate } = globalThis;

/** @type {Map<number, Timeout>} */
const armed = new Map();
/** @type {Map<number, Timeout>} timers whose number the shop has asked for */
const numbered = new Map();
/** @type {net.Socket | undefined} */
let host;
let count = 0;
let reportIsDue = false;
let isPrompt = false;

/** Has the methods of Node's own Timeout. */
class Timeout {
  #id = 0;
  #due = 0;
  #number = ++count;
  #hasRef = true;
  #cleared = false;
  #context = current();
  #caller = caller();
  #work;
  #delay;
  #repeats;

  /**
   * @param {() => void} work
   * @param {unknown} delay
   * @param {boolean} repeats
   */
  constructor(work, delay, repeats) {
    this.#work = work;
    this.#delay = Number(delay) >= 1 && Number(delay) <= LONGEST ? Math.trunc(Number(delay)) : 1;
    this.#repeats = repeats;
    if (isPrompt && !repeats && this.#delay <= LONGEST_PROMPT) setImmediate(() => this.#cleared || this.#fire());
    else this.refresh();
  }

  refresh() {
    if (this.#cleared) return this;
    armed.delete(this.#id);
    this.#id = ++count;
    this.#due = now() + this.#delay;
    armed.set(this.#id, this);
    return this.#changed();
  }

  close() {
    this.#cleared = true;
    armed.delete(this.#id);
    numbered.delete(this.#number);
    return this.#changed();
  }

  ref() {
    this.#hasRef = true;
    return this.#changed();
  }

  unref() {
    this.#hasRef = false;
    return this.#changed();
  }

  /** It only aborts a call, and is left behind when the call ends in time. So it is no work that has been put off. */
  asDeadline() {
    this.#caller = { ...this.#caller, site: `deadline ${this.#caller.site}` };
    return this;
  }

  hasRef() {
    return this.#hasRef;
  }

  [Symbol.toPrimitive]() {
    numbered.set(this.#number, this);
    return this.#number;
  }

  [Symbol.dispose]() {
    this.close();
  }

  #changed() {
    if (!reportIsDue) setImmediate(Timeout.#report);
    reportIsDue = true;
    return this;
  }

  static #report() {
    reportIsDue = false;
    const timers = [...armed.values()];
    const described = timers.map((timer) => ({
      id: timer.#id,
      due: timer.#due,
      actor: timer.#context.actor.name,
      ...timer.#caller,
    }));
    host ??= Timeout.#connect();
    host.write(`${JSON.stringify(described)}\n`);
    // The connection stands in for the timers in keeping the process alive.
    if (timers.some((timer) => timer.#hasRef)) host.ref();
    else host.unref();
  }

  static #connect() {
    const socket = net.connect(String(process.env.TILLPROOF_HOST));
    // The engine waits for stillness after each firing, so a read holds one whole line.
    socket.on('data', (line) => {
      const timer = armed.get(Number(line.toString()));
      if (timer) timer.#fire();
    });
    return socket.on('error', () => {});
  }

  #fire() {
    armed.delete(this.#id);
    if (this.#repeats) this.refresh();
    else numbered.delete(this.#number);
    this.#changed();
    within(this.#context, this.#work);
  }

  /** @param {unknown} handle a timer, or its number */
  static find(handle) {
    if (handle instanceof Timeout) return handle;
    return typeof handle === 'number' || typeof handle === 'string' ? numbered.get(Number(handle)) : undefined;
  }
}

/**
 * A timer of a few milliseconds that `work` sets goes off at once, and waits for no other actor.
 * @template T
 * @param {() => T} work
 */
function promptly(work) {
  const before = isPrompt;
  isPrompt = true;
  try {
    return work();
  } finally {
    isPrompt = before;
  }
}

module.exports = { Timeout, promptly };
