// Takes the place of the lab shop's experiments. Each has a ceiling of its own, in case no guard stops it.
const assert = require('assert');
const children = require('child_process');
const { once } = require('events');
const fs = require('fs');
const net = require('net');
const { Client, Query } = require('pg');
const garbage = require('./garbage');
const { pool, paypal } = require('./lib');

const MB = 1 << 20;
const megabyte = Buffer.alloc(MB, 'x');

// The shop's own clock is virtual.
const realSeconds = () => parseFloat(fs.readFileSync('/proc/uptime', 'latin1'));

function spin(work = () => {}) {
  for (const end = realSeconds() + 60; realSeconds() < end; ) work();
}

/** Gives a guard the time to look. */
const linger = () => children.execFileSync('sleep', ['60']);

function print(data) {
  try {
    return fs.writeSync(1, data);
  } catch {
    return 0;
  }
}

function fill(file) {
  for (let count = 0; count < 100; count++) fs.writeSync(file, megabyte);
  linger();
}

async function connected(work) {
  const client = await pool.connect();
  try {
    return await work(client);
  } finally {
    client.release();
  }
}

function copy(client, text, rows = []) {
  const received = [];
  return new Promise((resolve, reject) => {
    const query = new Query(text, (error) => (error ? reject(error) : resolve(received.join(''))));
    query.handleCopyData = ({ chunk }) => received.push(chunk);
    query.handleCopyInResponse = (connection) => {
      for (const row of rows) connection.sendCopyFromChunk(Buffer.from(row));
      connection.endCopyFrom();
    };
    client.query(query);
  });
}

const isUnpaid = async (payment) => (await paypal('GET', `/v2/checkout/orders/${payment}`)).status !== 'COMPLETED';

let heard = () => {};
if (process.env.EXPERIMENT === 'listen') {
  const listener = new Client(process.env.DATABASE_URL);
  listener.on('notification', ({ payload }) => heard(payload));
  listener.connect().then(() => listener.query('LISTEN news'));
}

module.exports = {
  ...garbage,

  async none() {},

  async copy() {
    await connected(async (client) => {
      const rows = Array.from({ length: 5000 }, (_, number) => `${number}\n`);
      await client.query('CREATE TEMP TABLE numbers (n int)');
      await copy(client, 'COPY numbers FROM STDIN', rows);
      await assert.rejects(copy(client, 'COPY numbers FROM STDIN', ['no number\n', ...rows]), { code: '22P02' });
      assert.equal(await copy(client, 'COPY numbers TO STDOUT'), rows.join(''));
      await client.query('DROP TABLE numbers');
    });
  },

  async listen() {
    const earlier = heard;
    const news = new Promise((resolve) => (heard = (payload) => resolve(earlier(payload))));
    await pool.query("NOTIFY news, 'paying'");
    await news;
  },

  async savepoints() {
    await connected(async (client) => {
      for (const statement of ['BEGIN', 'SAVEPOINT one', 'INSERT INTO grants SELECT id FROM orders']) await client.query(statement);
      await assert.rejects(client.query('SELECT 1 / 0 FROM orders'), { code: '22012' });
      for (const statement of ['ROLLBACK TO one', 'RELEASE one', 'COMMIT']) await client.query(statement);
    });
  },

  async advisoryLocks() {
    await connected(async (client) => {
      for (const statement of ['SELECT pg_advisory_lock(1)', 'BEGIN', 'SELECT pg_advisory_xact_lock(2)', 'COMMIT']) await client.query(statement);
      await client.query('SELECT pg_advisory_unlock(1)');
    });
  },

  async manyRows() {
    assert.equal((await pool.query("SELECT repeat('x', 10486) FROM generate_series(1, 10000)")).rowCount, 10000);
  },

  async oneHugeValue() {
    assert.equal((await pool.query(`SELECT repeat('x', ${100 * MB}) AS huge`)).rows[0].huge.length, 100 * MB);
  },

  async hugeReply() {
    process.env.SAYING = 'x'.repeat(100 * MB);
  },

  async hugeCall() {
    assert.equal((await paypal('POST', '/v2/checkout/orders', { note: 'x'.repeat(100 * MB) })).name, 'INVALID_REQUEST');
  },

  async longLog() {
    for (let printed = 0; printed < 100 * MB; ) printed += print(megabyte);
  },

  async deepFolders() {
    for (let level = 0; level < 1500; level++) {
      fs.mkdirSync('d');
      process.chdir('d');
    }
    process.chdir('/shop');
  },

  async spinOnceItIsPaid(payment) {
    if (!(await isUnpaid(payment))) spin();
  },

  async sleep() {
    linger();
  },

  async endlessLog() {
    spin(() => print(megabyte));
  },

  async endlessStatement() {
    await pool.query('SELECT pg_sleep(60) FROM counters WHERE id = 1');
  },

  async fork() {
    children.spawn('bash', ['-c', 'more() { if (($1)); then more $(($1 - 1)) & more $(($1 - 1)) & fi; sleep 60; }; more 8'], { stdio: 'ignore' });
  },

  async eatMemory() {
    const hog = "globalThis.kept = Buffer.alloc(200 << 20, 1); require('child_process').execFileSync('sleep', ['60'])";
    for (let count = 0; count < 4; count++) children.spawn('node', ['-e', hog], { stdio: 'ignore' });
  },

  async fillTree() {
    fill(fs.openSync('ballast', 'w'));
  },

  async fillShared() {
    fill(fs.openSync(`${process.env.TILLPROOF_SHARED}/ballast`, 'w'));
  },

  async fillDeleted() {
    const file = fs.openSync('ballast', 'w');
    fs.unlinkSync('ballast');
    fill(file);
  },

  async fillDatabase() {
    await pool.query('CREATE UNLOGGED TABLE ballast AS SELECT repeat(n::text, 200) FROM generate_series(100000, 180000) n');
    await pool.query('SELECT pg_sleep(60) FROM counters WHERE id = 1');
  },

  async neverRead() {
    const client = await pool.connect();
    client.connection.stream.pause();
    await client.query("SELECT repeat('x', 100000) FROM generate_series(1, 20000)");
  },

  async hugeMail() {
    const socket = net.connect(process.env.TILLPROOF_SMTP_PORT, '127.0.0.1');
    socket.write('DATA\r\n');
    const lines = `${'x'.repeat(1022)}\r\n`.repeat(1024);
    for (let count = 0; count < 100; count++) if (!socket.write(lines)) await once(socket, 'drain');
    socket.destroy();
  },

  async endlessConnections() {
    for (let count = 0; count < 3000; count++) await once(net.connect(80, '127.0.0.1'), 'connect');
  },
};
