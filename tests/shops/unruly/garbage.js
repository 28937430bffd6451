// Sends the servers around the shop what no client would, and hangs up.
const assert = require('assert');
const { once } = require('events');
const net = require('net');

let state = 1;
const noise = (length) => Buffer.from(Array.from({ length }, () => (state = (state * 48271) % 2147483647) & 255));
const bytes = (...parts) => Buffer.concat(parts.map((part) => (Buffer.isBuffer(part) ? part : Buffer.from(part, 'latin1'))));
const int = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
const message = (kind, ...body) => bytes(kind, int(bytes(...body).length + 4), ...body);

/** Each part but the last waits for an answer. */
async function say(port, ...parts) {
  const socket = net.connect(port, '127.0.0.1').on('error', () => {});
  const closed = new Promise((resolve) => socket.on('close', resolve));
  let heard = '';
  socket.on('data', (chunk) => (heard += chunk));
  for (const [number, part] of parts.entries()) {
    socket.write(bytes(part));
    if (number < parts.length - 1) await Promise.race([once(socket, 'data').catch(() => {}), closed]);
  }
  socket.end();
  await closed;
  return heard;
}

const LOGIN = message('', int(196608), 'user\0shop\0database\0shop\0\0');
const WANTS_TLS = message('', int(80877103));
const QUERY = message('Q', 'SELECT 1 AS odd\0');
const TAGS = [
  '['.repeat(50000),
  '{"actor": NaN, "stack": [{"file": "\\ud800", "line": 1e999}], "serial": []}',
  `{"actor": "\\u0000/", "stack": [{"file": "../..", "line": -${'9'.repeat(99)}}], "serial": 1}`,
];

function call(line, body = '', ...headers) {
  const login = `authorization: Basic ${btoa(process.env.PAYPAL_LOGIN)}`;
  return [`${line} HTTP/1.1`, 'host: api-m.paypal.com', login, `content-length: ${body.length}`, ...headers, '', body].join('\r\n');
}

module.exports = {
  async garbageToTheGate() {
    const port = process.env.TILLPROOF_DB_PORT;
    const openings = ['GET / HTTP/1.1\r\n\r\n', int(0), int(4), int(0xffffffff), message('', int(80877102)), noise(999)];
    for (const opening of [...openings, bytes(WANTS_TLS, WANTS_TLS), bytes(WANTS_TLS, LOGIN, QUERY)]) await say(port, opening);
    await say(port, WANTS_TLS, noise(999));
    // Tags come last. After one that names another actor, a statement with none is rightly in doubt.
    for (const kind of 'QPBDECHFdcfp?\xff~') {
      for (const body of ['', '\xff\xfe\0', noise(99)]) await say(port, LOGIN, bytes(message(kind, body), message('S')), '');
    }
    for (const tag of TAGS) await say(port, LOGIN, bytes(message('~', tag), QUERY), '');
  },

  async garbageToTheSimulator() {
    const token = call('POST /v1/oauth2/token', 'grant_type=client_credentials');
    const chunked = 'POST / HTTP/1.1\r\nhost: a\r\ntransfer-encoding: chunked\r\n\r\nzz\r\n';
    for (const raw of [noise(999), '\r\n\r\n', 'GET /\xff\r\n\r\n', chunked, 'GET / HTTP/1.1\r\n' + 'a'.repeat(200000), token.slice(0, -5)]) {
      for (const port of [80, 443]) await say(port, raw);
    }
    for (const header of ['upgrade: websocket\r\nconnection: upgrade', 'expect: 100-continue', 'paypal-request-id: \xff', ...TAGS.map((tag) => `x-tillproof-tag: ${tag}`)]) {
      assert.match(await say(80, call('POST /v2/checkout/orders', '{"intent": NaN}', header), ''), /^HTTP\/1.1 [14]00/);
    }
    assert.equal((await say(80, token.repeat(1000))).split('200 OK').length, 1001);
  },

  async garbageToTheMailSink() {
    const port = process.env.TILLPROOF_SMTP_PORT;
    const mail = (head) => bytes('MAIL FROM:<>\r\nRCPT TO:<\xff@\xfe>\r\nDATA\r\n', head, '\r\n\r\n.\r\n');
    for (const raw of [noise(9999), 'STARTTLS\r\nNOOP\r\n', 'QUIT\r\nDATA\r\n.\r\n', 'AUTH \xff\r\n\r\n\r\n']) await say(port, '', raw);
    await say(port, '', bytes(mail('Subject: a'), 'STARTTLS\r\n'), '');
    for (const head of ['Subject: =?utf-7?q?+2AA-?=', 'Subject: \xff\0', "Content-Type: a/b; c*=''; c*0*", noise(999), ...TAGS]) {
      const socket = net.connect(port, '127.0.0.1');
      socket.write(bytes(`XTAG ${TAGS[1]}\r\n`, mail(head)));
      for await (const chunk of socket) if (chunk.includes('Queued')) break;
    }
  },
};
