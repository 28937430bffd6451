// Loaded into the shop's processes by harness.cjs. It sends their HTTPS calls to the stub, unencrypted.
const net = require('node:net');
const tls = require('node:tls');

/** @param {unknown} _options @param {() => void} [connected] */
function connect(_options, connected) {
  const socket = net.connect(Number(process.env.STUB_PORT), '127.0.0.1', () => socket.emit('secureConnect'));
  return connected ? socket.once('secureConnect', connected) : socket;
}

Object.assign(tls, { connect });
