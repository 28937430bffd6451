// Whose work is running now, and the tag that tells the engine so.
'use strict';

const { AsyncLocalStorage } = require('node:async_hooks');
const path = require('node:path');
const { promiseHooks } = require('node:v8');
const { frames, ownStack } = require('./source');

const HEADER = 'x-tillproof-tag';
const [NEAR, FAR] = [7, 16];

/**
 * @typedef {import('./source').Location} Location
 * @typedef {{ name: string, counts: Record<string, number>, isHurried: boolean }} Actor
 * @typedef {object} Context
 * @property {Actor} actor
 * @property {Location[]} origin the shop's line that a library is acting for
 * @property {boolean} [isKnown] no better line will be found, so promises need not be followed
 * @typedef {{ actor: string, stack: Location[], serial: number }} Tag
 */

/** @type {AsyncLocalStorage<Context>} */
const storage = new AsyncLocalStorage();
let serial = 0;

/**
 * @param {string} name
 * @param {boolean} isHurried the engine is not recording its steps
 * @returns {Context}
 */
function newContext(name, isHurried = false) {
  return { actor: { name, counts: {}, isHurried }, origin: [] };
}

// Work that no request caused is named for its script. The engine knows it by the missing run number.
const script = path.parse(process.argv[1] ?? 'node').name;
const background = newContext(process.env.TILLPROOF_ACTOR || `worker:${script}${process.env.TILLPROOF_REPLICA ?? ''}`);

function current() {
  return storage.getStore() ?? background;
}

/**
 * The present context, with the shop's line remembered for when the stack has lost it.
 * @returns {Context}
 */
function here() {
  const { actor, origin } = current();
  const stack = ownStack();
  return { actor, origin: stack.length ? stack : origin };
}

/** @returns {Tag} */
function tag() {
  const { actor, origin } = here();
  return { actor: actor.name, stack: origin, serial: ++serial };
}

/** ASCII only, so that it fits in a header. */
function encode(/** @type {Tag} */ value) {
  return JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/**
 * Names something that the present actor causes, such as `pay#1/http#1`.
 * @param {string} kind
 */
function offspring(kind) {
  const { actor } = current();
  actor.counts[kind] = (actor.counts[kind] ?? 0) + 1;
  return `${actor.name}/${kind}#${actor.counts[kind]}`;
}

/**
 * @template T
 * @param {Context} context
 * @param {() => T} work
 */
function within(context, work) {
  return storage.run(context, work);
}

/**
 * A pool runs callbacks in the context of whoever freed a connection, and a client in that of whoever opened it.
 * @param {unknown} value
 */
function keepContext(value, context = current()) {
  if (typeof value !== 'function') return value;
  return /** @this {unknown} */ function (/** @type {unknown[]} */ ...args) {
    return within(context, () => value.apply(this, args));
  };
}

/**
 * An emitter's listeners run in the context of whoever emits, which is often a shared socket. This pins them.
 * @param {NodeJS.EventEmitter} emitter
 * @param {Context} context
 */
function pin(emitter, context) {
  const emit = emitter.emit;
  Object.defineProperty(emitter, 'emit', {
    configurable: true,
    writable: true,
    value: (/** @type {[string, ...unknown[]]} */ ...args) => storage.run(context, () => emit.apply(emitter, args)),
  });
}

/**
 * Stripe's SDK and query builders do their work in callbacks, where the stack no longer shows who asked for it.
 * But the shop's call into one makes a promise, and there its line is still within a few frames.
 */
function followPromises() {
  promiseHooks.onInit(function made() {
    const context = storage.getStore();
    if (!context || context.isKnown || context.actor.isHurried) return;
    const near = frames(NEAR, made);
    // Prisma's `$transaction` goes deeper than that before it makes one.
    const isDeep = near.length === NEAR && near[NEAR - 1].getFileName()?.includes('/@prisma/client/');
    const origin = ownStack(isDeep ? frames(FAR, made) : near);
    if (origin.length) storage.enterWith({ actor: context.actor, origin });
  });
}

module.exports = { HEADER, background, current, encode, followPromises, here, keepContext, newContext, offspring, pin, tag, within };
