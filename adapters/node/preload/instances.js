// Finds a library's objects by a property that their constructor sets. A bundler changes files and names, but not that.
'use strict';

/**
 * Tells of each object under `base` as it is first given `property`, which is then a plain one of its own.
 * @param {object} base a prototype of Node's own, that the library's class extends
 * @param {string} property
 * @param {(instance: any) => void} seen
 */
function onceGiven(base, property, seen) {
  Object.defineProperty(base, property, {
    configurable: true,
    get: () => undefined,
    set(value) {
      Object.defineProperty(this, property, { value, configurable: true, enumerable: true, writable: true });
      seen(this);
    },
  });
}

/**
 * Tells once of each class that has `method`, as its first instance is made.
 * @param {object} base
 * @param {string} property
 * @param {string} method
 * @param {(kind: any) => void} seen
 */
function onceUsed(base, property, method, seen) {
  const known = new WeakSet();
  onceGiven(base, property, (instance) => {
    let owner = instance;
    while (owner && !Object.hasOwn(owner, method)) owner = Object.getPrototypeOf(owner);
    if (!owner || known.has(owner)) return;
    known.add(owner);
    seen(owner.constructor);
  });
}

module.exports = { onceGiven, onceUsed };
