// Tags the queries of postgres.js, which keeps its sockets to itself. But it gives each query the key of the backend that
// will run it, in the order in which they are sent. So the tags wait by backend, and go in as that socket is written to.
'use strict';

const net = require('node:net');
const tls = require('node:tls');
const { tag } = require('./context');
const { GATE_PORT, frame } = require('./gate');
const { onceGiven } = require('./instances');
const { promptly } = require('./timeout');
const { wrap } = require('./wrap');

const [BACKEND_KEY, BIND, QUERY] = Buffer.from('KBQ');
const PROTOCOL = 3;

/** @typedef {{ tag: import('./context').Tag, isOver: boolean }} Waiting */

/** @type {Map<number, Waiting[]>} by backend */
const unsent = new Map();
/** @type {WeakMap<net.Socket, { heard: Buffer, backend: number }>} those that have greeted the gate */
const sessions = new WeakMap();

/**
 * The kind of each whole message, and where it starts.
 * @param {Buffer} bytes
 */
function* messages(bytes) {
  for (let start = 0; start + 5 <= bytes.length;) {
    const end = start + 1 + bytes.readUInt32BE(start + 1);
    if (end > bytes.length) return;
    yield { kind: bytes[start], start };
    start = end;
  }
}

/** @param {any} query as its constructor gives it a handler */
function hookQuery(query) {
  if (!('strings' in query) || typeof query.handler !== 'function') return;
  const own = tag();
  /** @type {Waiting | undefined} */
  let waiting;
  /** @type {{ pid: number } | null} */
  let state = null;
  Object.defineProperty(query, 'state', {
    configurable: true,
    enumerable: true,
    get: () => state,
    set(backend) {
      state = backend;
      if (!backend?.pid) return;
      if (waiting) waiting.isOver = true;
      else for (const ending of ['resolve', 'reject']) wrap(query, ending, notingTheEnd);
      waiting = { tag: own, isOver: false };
      unsent.set(backend.pid, [...(unsent.get(backend.pid) ?? []), waiting]);
    },
  });
  /** @param {import('./wrap').AnyFunction} settle */
  function notingTheEnd(settle) {
    return (/** @type {unknown} */ outcome) => {
      if (waiting) waiting.isOver = true;
      return settle.call(query, outcome);
    };
  }
  // Version 3 pauses before it connects. On the virtual clock, every other request would end first.
  query.handler = new Proxy(query.handler, { apply: (handler, self, args) => promptly(() => handler.apply(self, args)) });
}

/**
 * @param {net.Socket} socket
 * @param {Buffer} bytes
 */
function hear(socket, bytes) {
  const session = sessions.get(socket);
  if (!session || session.backend) return;
  session.heard = Buffer.concat([session.heard, bytes]);
  const key = [...messages(session.heard)].find(({ kind }) => kind === BACKEND_KEY);
  if (key) session.backend = session.heard.readUInt32BE(key.start + 5);
}

/** @param {net.Socket} socket */
function follow(socket) {
  sessions.set(socket, { heard: Buffer.alloc(0), backend: 0 });
  socket.prependListener('data', (bytes) => hear(socket, Buffer.from(bytes)));
}

/**
 * @param {Buffer} bytes
 * @param {Waiting[]} line
 */
function tagged(bytes, line) {
  const parts = [];
  let done = 0;
  for (const { kind, start } of messages(bytes)) {
    if (kind !== BIND && kind !== QUERY) continue;
    while (line[0]?.isOver) line.shift(); // it failed as it was prepared, or was cancelled
    parts.push(bytes.subarray(done, start), frame(line.shift()?.tag));
    done = start;
  }
  return Buffer.concat([...parts, bytes.subarray(done)]);
}

/** @param {Buffer} bytes */
function isGreeting(bytes) {
  return bytes.length > 8 && bytes.readUInt32BE(0) === bytes.length && bytes.readUInt16BE(4) === PROTOCOL;
}

function install() {
  onceGiven(Promise.prototype, 'handler', hookQuery);

  wrap(net.Socket.prototype, 'write', (write) => function (bytes, ...rest) {
    if (!Buffer.isBuffer(bytes)) return write.call(this, bytes, ...rest);
    const session = sessions.get(this);
    if (!session && isGreeting(bytes) && this.remotePort === GATE_PORT) follow(this);
    const line = session && unsent.get(session.backend);
    return write.call(this, line ? tagged(bytes, line) : bytes, ...rest);
  });

  // Version 4 reads into a buffer of its own, and then no 'data' is emitted.
  for (const module of [net, tls]) {
    wrap(module, 'connect', (connect) => function (...args) {
      const onread = args[0]?.onread;
      if (typeof onread?.callback !== 'function') return connect.apply(this, args);
      const callback = (/** @type {number} */ size, /** @type {Buffer} */ buffer) => {
        hear(socket, buffer.subarray(0, size));
        return onread.callback.call(socket, size, buffer);
      };
      /** @type {net.Socket} */
      const socket = connect.call(this, { ...args[0], onread: { ...onread, callback } }, ...args.slice(1));
      return socket;
    });
  }
}

module.exports = { install };
