// A statement is tagged in band: a message of our own goes down the connection just ahead of it, and the gate removes it.
// Unlike an SQL comment, this cannot go stale in a prepared statement.
'use strict';

const { encode } = require('./context');

const TAG_MESSAGE = '~'.charCodeAt(0);
const GATE_PORT = Number(process.env.TILLPROOF_DB_PORT);

/** @param {import('./context').Tag} [value] without one, the last tag is withdrawn */
function frame(value) {
  const body = Buffer.from(value ? encode(value) : '');
  const head = Buffer.alloc(5, TAG_MESSAGE);
  head.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([head, body]);
}

module.exports = { GATE_PORT, frame };
