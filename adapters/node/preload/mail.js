// Tags mail in band, with a line of our own ahead of MAIL FROM, so that any SMTP client will do.
'use strict';

const net = require('node:net');
const { encode, tag } = require('./context');
const { wrap } = require('./wrap');

const SINK_PORT = Number(process.env.TILLPROOF_SMTP_PORT);
const OPENING = 'MAIL FROM:';

/** @param {unknown} chunk */
function opensMail(chunk) {
  const start = Buffer.isBuffer(chunk) ? chunk.toString('latin1', 0, OPENING.length) : chunk;
  return typeof start === 'string' && start.slice(0, OPENING.length).toUpperCase() === OPENING;
}

function install() {
  wrap(net.Socket.prototype, 'write', (write) => function (...args) {
    if (opensMail(args[0]) && this.remotePort === SINK_PORT) write.call(this, `XTAG ${encode(tag())}\r\n`);
    return write.apply(this, args);
  });
}

module.exports = { install };
