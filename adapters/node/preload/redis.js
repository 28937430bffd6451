// Tags the commands of ioredis, and so of BullMQ, and those of node-redis. The gate removes our command again.
'use strict';

const { EventEmitter } = require('node:events');
const net = require('node:net');
const { background, encode, here, tag, within } = require('./context');
const { ownStack } = require('./source');
const { wrap } = require('./wrap');

const GATE_PORT = Number(process.env.TILLPROOF_REDIS_PORT);
const NODE_REDIS_SENDERS = ['sendCommand', '_executeMulti', '_executePipeline', 'multiExecutor', 'executeScript', 'commandsExecutor'];

/** @param {import('./context').Tag} value */
function frame(value) {
  const text = encode(value);
  return `*2\r\n$13\r\nTILLPROOF.TAG\r\n$${text.length}\r\n${text}\r\n`;
}

/** A queue's own loop goes on from the shop's last job, and must not be taken for that job's line. */
function exactTag() {
  const value = tag();
  return value.actor === background.actor.name ? { ...value, stack: ownStack() } : value;
}

/** @param {any} prototype */
function hookIoredis(prototype) {
  const tagged = new WeakSet();
  wrap(prototype, 'sendCommand', (send) => function (command, ...rest) {
    // One that waited for the connection comes by again, in the context of whoever opened it.
    if (!tagged.has(command)) {
      tagged.add(command);
      const ahead = frame(exactTag());
      wrap(command, 'toWritable', (toWritable) => function (socket) {
        const own = toWritable.call(this, socket);
        if ((socket?.remotePort ?? GATE_PORT) !== GATE_PORT) return own;
        return typeof own === 'string' ? ahead + own : Buffer.concat([Buffer.from(ahead), own]);
      });
    }
    return send.call(this, command, ...rest);
  });
}

/**
 * Its queue is private. It is written out in the context of the first command in it, which is given the shop's line.
 * @param {any} prototype
 */
function hookNodeRedis(prototype) {
  for (const name of NODE_REDIS_SENDERS.filter((one) => Object.hasOwn(prototype, one))) {
    wrap(prototype, name, (send) => function (...args) {
      return within(here(), () => send.apply(this, args));
    });
  }
}

function install() {
  const known = new WeakSet();
  // ioredis only copies EventEmitter's methods, so no setter of ours would see it. Both call its constructor.
  wrap(EventEmitter, 'init', (init) => function (...args) {
    let owner = 'sendCommand' in this ? this : null;
    while (owner && !Object.hasOwn(owner, 'resetCommandQueue') && !Object.hasOwn(owner, 'isPubSubActive')) {
      owner = Object.getPrototypeOf(owner);
    }
    if (owner && !known.has(owner)) {
      known.add(owner);
      (Object.hasOwn(owner, 'resetCommandQueue') ? hookIoredis : hookNodeRedis)(owner);
    }
    return init.apply(this, args);
  });
  // node-redis corks its socket before it writes whole commands.
  wrap(net.Socket.prototype, 'cork', (cork) => function () {
    cork.call(this);
    if (this.writableCorked === 1 && this.writable && this.remotePort === GATE_PORT) this.write(frame(tag()));
  });
}

module.exports = { install };
