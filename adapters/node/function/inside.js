// `ctx`, as a solution sees it. The function's text is run inside the request's own realm, so that the errors and
// values that it makes pass the solution's `instanceof`. It can therefore use nothing else of this file.
'use strict';

/**
 * @typedef {{ get(key: string): any, set(key: string, value: unknown): void, delete(key: string): void }} Tx
 * @param {(message: object) => void} send
 * @param {(name: string) => unknown} require
 * @param {number} seed
 */
function furnish(send, require, seed) {
  const { parse, stringify } = JSON;
  /** @type {Map<number, (reply: any) => void>} */
  const waiting = new Map();
  let count = 0;

  for (const name of ['Atomics', 'SharedArrayBuffer']) Reflect.deleteProperty(globalThis, name); // they wait on real time
  // The same numbers for the same attempt, so that a run with jitter repeats.
  Math.random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;

  /** @type {Record<string, (value: any) => unknown>} What JSON would lose, by the name that it is stored under. */
  const makers = { Date: (time) => new Date(time), Map: (pairs) => new Map(pairs), Set: (items) => new Set(items), BigInt, Number };
  const kindOf = (/** @type {unknown} */ value) => Object.prototype.toString.call(value).slice(8, -1);
  /** @this {any} @param {string} key @param {unknown} plain */
  function packed(key, plain) {
    const [value, kind] = [this[key], kindOf(this[key])];
    if (!(kind in makers) || Number.isFinite(value)) return plain;
    return { $type: kind, value: kind === 'Date' ? value.getTime() : typeof value === 'object' ? [...value] : String(value) };
  }
  const unpacked = (/** @type {string} */ _, /** @type {any} */ value) => makers[value?.$type]?.(value.value) ?? value;

  /**
   * @param {string} call
   * @param {object} given
   * @param {(value: any) => unknown} [then] runs before any other step can
   */
  function ask(call, given, then = (value) => value ?? undefined) {
    return new Promise((resolve, reject) => {
      send({ call, given, id: ++count });
      waiting.set(count, ({ code, message, value }) => {
        try {
          if (code) throw Object.assign(new Error(message), { code });
          resolve(then(value));
        } catch (error) {
          reject(error);
        }
      });
    });
  }

  /** @param {string} name @param {(tx: Tx) => any} work */
  function atomically(name, work) {
    return ask(`db.${name}`, {}, (stored) => {
      const store = new Map(Object.entries(stored));
      /** @type {{ reads: string[], writes: [string, string | undefined][] }} */
      const done = { reads: [], writes: [] };
      /** @type {Tx} */
      const tx = {
        get(key) {
          done.reads.push(String(key));
          return store.get(String(key)) && parse(store.get(String(key)), unpacked);
        },
        set(key, value) {
          store.set(String(key), stringify(value, packed));
          done.writes.push([String(key), store.get(String(key))]);
        },
        delete: (key) => tx.set(key, undefined),
      };
      try {
        return synchronous(work(tx));
      } catch (error) {
        done.writes = [];
        throw error;
      } finally {
        send(done);
      }
    });
  }

  /** @param {any} result */
  function synchronous(result) {
    if (typeof result?.then === 'function') throw new TypeError("the store's callbacks must be synchronous");
    return result;
  }

  const copy = (/** @type {unknown} */ value) => (value === undefined ? value : parse(stringify(value, packed), unpacked));
  /** @type {Record<string, Record<string, (...given: any[]) => Promise<unknown>>>} */
  const ctx = {
    db: {
      get: (key) => atomically('get', (tx) => tx.get(key)),
      set: (key, value) => atomically('set', ((kept) => (tx) => tx.set(key, kept))(copy(value))),
      delete: (key) => atomically('delete', (tx) => tx.delete(key)),
      insertIfAbsent: (key, value) => atomically('insertIfAbsent', (tx) => tx.get(key) === undefined && (tx.set(key, value), true)),
      update: (key, change) => atomically('update', (tx) => {
        const value = synchronous(change(tx.get(key)));
        tx.set(key, value);
        return value;
      }),
      transaction: (work) => atomically('transaction', work),
    },
    payco: {
      createCharge: (given) => ask('payco.createCharge', { ...given }),
      getCharge: (id) => ask('payco.getCharge', { id }),
      listCharges: (given) => ask('payco.listCharges', { ...given }),
      createPayout: (given) => ask('payco.createPayout', { ...given }),
    },
    shipping: { ship: (orderId, given) => ask('shipping.ship', { orderId, idempotencyKey: given?.idempotencyKey }) },
  };

  return {
    /** @param {Function} module @param {string} name */
    async load(module, name) {
      /** @type {{ exports: Record<string, unknown> }} */
      const holder = { exports: {} };
      await module(holder.exports, require, holder);
      if (typeof holder.exports[name] !== 'function') throw new Error(`it exports no function named ${name}`);
      return holder.exports[name];
    },
    /** @param {Function} found @param {string} given */
    async call(found, given) {
      const plain = (/** @type {string} */ _, /** @type {any} */ value) =>
        (typeof value === 'bigint' ? Number(value) : kindOf(value) === 'Map' ? Object.fromEntries(value) : value);
      return stringify(await found(...parse(given), ctx), plain) ?? 'null';
    },
    /** @param {string} line */
    hear(line) {
      const reply = parse(line);
      waiting.get(reply.id)?.(reply);
    },
    /** @param {any} error */
    describe(error) {
      return typeof error?.message === 'string' ? `${error.code ?? error.name}: ${error.message}` : `it threw ${stringify(error)}`;
    },
  };
}

module.exports = { furnish };
