// Tags each `pg` query in band: a message of our own goes down the connection just ahead of it, and the gate removes it.
// Unlike an SQL comment, this cannot go stale in a prepared statement.
'use strict';

const Module = require('node:module');
const { background, current, encode, here, tag, within } = require('./context');
const { wrap } = require('./wrap');

const TAG_MESSAGE = '~'.charCodeAt(0);
const GATE_PORT = Number(process.env.TILLPROOF_DB_PORT);

/** @param {import('./context').Tag} value */
function frame(value) {
  const body = Buffer.from(encode(value));
  const head = Buffer.alloc(5, TAG_MESSAGE);
  head.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([head, body]);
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

/** @param {any} Client */
function hookClient(Client) {
  /** @type {import('./context').Tag | undefined} */
  let pending;

  wrap(Client.prototype, 'query', (query) => function (...args) {
    pending = tag();
    try {
      return query.apply(this, args);
    } finally {
      pending = undefined;
    }
  });

  // `query` has just queued its Query object, which nothing else lets us reach.
  wrap(Client.prototype, '_pulseQueryQueue', (pulse) => function () {
    const value = pending;
    const queued = value && (this._queryQueue ?? this.queryQueue).at(-1);
    pending = undefined;
    if (value && queued && Number(this.port) === GATE_PORT) {
      if (queued.callback) queued.callback = keepContext(queued.callback);
      const submit = queued.submit;
      queued.submit = (/** @type {any} */ connection) => {
        queued.submit = submit;
        if (connection.stream.writable) connection.stream.write(frame(value));
        return queued.submit(connection);
      };
    }
    return pulse.call(this);
  });

  wrap(Client.prototype, 'emit', (emit) => function (...args) {
    return args[0] === 'notification' ? within(background, () => emit.apply(this, args)) : emit.apply(this, args);
  });
}

/** @param {any} Pool */
function hookPool(Pool) {
  wrap(Pool.prototype, 'connect', (connect) => function (callback) {
    return connect.call(this, keepContext(callback));
  });
  wrap(Pool.prototype, 'query', (query) => function (...args) {
    return within(here(), () => query.apply(this, args));
  });
}

function install() {
  // Both files are CommonJS, and are required from CommonJS even when the shop imports `pg`.
  wrap(Module.prototype, 'load', (load) => function (filename) {
    load.call(this, filename);
    if (filename.endsWith('/pg/lib/client.js')) hookClient(this.exports);
    if (filename.endsWith('/pg-pool/index.js')) hookPool(this.exports);
  });
}

module.exports = { install };
