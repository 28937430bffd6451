'use strict';

/** @typedef {(this: any, ...args: any[]) => any} AnyFunction */

/**
 * Replaces a method, keeping its name, length and properties, which some libraries read.
 * @param {any} owner
 * @param {string} name
 * @param {(original: AnyFunction) => AnyFunction} replace
 */
function wrap(owner, name, replace) {
  const original = owner[name];
  const replacement = replace(original);
  for (const key of Reflect.ownKeys(original)) {
    const descriptor = Object.getOwnPropertyDescriptor(original, key);
    if (descriptor && !Object.hasOwn(replacement, key)) Object.defineProperty(replacement, key, descriptor);
  }
  Object.defineProperty(replacement, 'name', { value: original.name });
  Object.defineProperty(replacement, 'length', { value: original.length });
  owner[name] = replacement;
}

module.exports = { wrap };
