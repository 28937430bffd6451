// Tags the queries of `pg`, and so of what is built on it.
'use strict';

const { EventEmitter } = require('node:events');
const { background, here, keepContext, tag, within } = require('./context');
const { GATE_PORT, frame } = require('./gate');
const { onceUsed } = require('./instances');
const { wrap } = require('./wrap');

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
  wrap(Client.prototype, '_pulseQueryQueue', (pulse) => function (...args) {
    const value = pending;
    const queued = value && (this._queryQueue ?? this.queryQueue).at(-1);
    pending = undefined;
    if (value && queued && Number(this.port) === GATE_PORT) {
      if (queued.callback) queued.callback = keepContext(queued.callback);
      const submit = queued.submit;
      queued.submit = (/** @type {any} */ connection) => {
        queued.submit = submit;
        // pg-native has no stream of ours to write to.
        if (connection.stream?.writable) connection.stream.write(frame(value));
        return queued.submit(connection);
      };
    }
    return pulse.apply(this, args);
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
  onceUsed(EventEmitter.prototype, 'connectionParameters', '_pulseQueryQueue', hookClient);
  onceUsed(EventEmitter.prototype, '_pendingQueue', '_pulseQueue', hookPool);
}

module.exports = { install };
