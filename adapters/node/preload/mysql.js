// Tags the statements of `mysql2`, and so of what is built on it. The tag is a command of our own, which the gate removes.
'use strict';

const { EventEmitter } = require('node:events');
const { encode, here, keepContext, tag, within } = require('./context');
const { onceUsed } = require('./instances');
const { wrap } = require('./wrap');

const GATE_PORT = Number(process.env.TILLPROOF_MYSQL_PORT);

/** @param {import('./context').Tag} value */
function packet(value) {
  const payload = Buffer.from(`~${encode(value)}`);
  const head = Buffer.alloc(4);
  head.writeUIntLE(payload.length, 0, 3);
  return Buffer.concat([head, payload]);
}

/** @param {any} Connection */
function hookConnection(Connection) {
  wrap(Connection.prototype, 'addCommand', (addCommand) => function (command) {
    if (command.onResult) command.onResult = keepContext(command.onResult);
    // A query has `sql`, and a prepared statement's execution has `parameters`. Either may wait its turn.
    if (('sql' in command || 'parameters' in command) && Number(this.config.port) === GATE_PORT) {
      const value = tag();
      const start = command.start;
      command.start = (/** @type {unknown[]} */ ...args) => {
        if (this.stream?.writable) this.stream.write(packet(value));
        return start.apply(command, args);
      };
    }
    return addCommand.call(this, command);
  });
}

/** @param {any} Pool */
function hookPool(Pool) {
  wrap(Pool.prototype, 'getConnection', (getConnection) => function (callback) {
    return getConnection.call(this, keepContext(callback, here()));
  });
  for (const name of ['query', 'execute'].filter((method) => Pool.prototype[method])) {
    wrap(Pool.prototype, name, (original) => function (...args) {
      return within(here(), () => original.apply(this, args));
    });
  }
}

function install() {
  onceUsed(EventEmitter.prototype, '_paused_packets', 'addCommand', hookConnection);
  onceUsed(EventEmitter.prototype, '_freeConnections', 'getConnection', hookPool);
}

module.exports = { install };
