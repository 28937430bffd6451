const assert = require('assert');
const children = require('child_process');
const crypto = require('crypto');
const http = require('http');
const { setTimeout: sleep } = require('timers/promises');
const { Client } = require('pg');
const { pool, paypal } = require('./lib');

const BOOT = crypto.randomBytes(4).toString('hex');
let presses = 0;
let madeOnce;

async function inTransaction(...statements) {
  const client = await pool.connect();
  try {
    for (const statement of ['BEGIN', ...statements]) await client.query(statement);
  } finally {
    await client.query('COMMIT');
    client.release();
  }
}

async function countAVisit() {
  assert.equal((await pool.query('UPDATE visits SET n = n + 1 RETURNING n')).rows[0].n, 1);
}

const bump = (id) => `UPDATE counters SET value = value + 1 WHERE id = ${id}`;

if (process.env.EXPERIMENT === 'notification') {
  const listener = new Client(process.env.DATABASE_URL);
  listener.on('notification', () => pool.query('SELECT 1 AS woken'));
  listener.connect().then(() => listener.query('LISTEN news'));
}

if (process.env.EXPERIMENT === 'background') setInterval(() => pool.query('SELECT 1 AS polled'), 7 * 60_000);

module.exports = {
  async none() {},

  async makeATableEachTime() {
    await pool.query('CREATE TABLE IF NOT EXISTS visits AS SELECT 0 AS n');
    await countAVisit();
  },

  async makeATableOnce() {
    await (madeOnce ??= pool.query('CREATE TABLE visits AS SELECT 0 AS n'));
    await countAVisit();
  },

  async addAColumn() {
    await pool.query('ALTER TABLE counters ADD COLUMN IF NOT EXISTS n int DEFAULT 0');
    assert.equal((await pool.query('UPDATE counters SET n = n + 1 RETURNING n')).rows[0].n, 1);
  },

  // Two presses can both find no licence.
  async licenseInANewTable(payment) {
    await pool.query('CREATE TABLE IF NOT EXISTS licences (order_id int)');
    const own = await pool.query("SELECT E'\\'' FROM licences JOIN orders ON id = order_id WHERE payment = $1 AND status <> ''", [payment]);
    if (!own.rowCount) await pool.query('INSERT INTO licences SELECT id FROM orders WHERE payment = $1', [payment]);
  },

  async background() {
    setTimeout(() => pool.query('SELECT 1 AS after_the_answer'), 500);
  },

  async jitter() {
    await pool.query(`SELECT 1 AS drew_${Math.random().toString(36).slice(2)}`);
  },

  async long() {
    for (let count = 0; count < 60; count++) await pool.query('SELECT 1 AS again FROM orders');
  },

  async busy() {
    await pool.query('SELECT 1 AS before_the_work');
    await new Promise((done) => crypto.pbkdf2('a', 'b', 100_000, 32, 'sha256', done));
    await pool.query('SELECT 1 AS after_the_work');
  },

  async memory() {
    await pool.query(`SELECT 1 AS process_${BOOT}`);
  },

  async impatient(payment) {
    const headers = { authorization: `Basic ${btoa(process.env.PAYPAL_LOGIN)}`, 'paypal-request-id': payment };
    const options = { method: 'POST', headers, signal: AbortSignal.timeout(30_000) };
    await fetch(`https://api-m.paypal.com/v2/checkout/orders/${payment}/capture`, options).catch(() => pool.query('SELECT 1 AS timed_out'));
  },

  // Each statement names the press that it belongs to, so a test can check the adapter's word against it.
  async attribution() {
    const own = `SELECT 1 AS press_${++presses}`;
    await pool.query(own);
    await Promise.all([pool.query(own), pool.query(own)]);
    await new Promise((done) => pool.query(own, () => pool.query(own, done)));
    await new Promise((done) => pool.connect((_, client, release) => client.query(own, () => done(release()))));
    await pool.query({ name: 'shared', text: 'SELECT $1::int AS prepared', values: [presses] });
    await pool.query(own);
  },

  async selfCalls() {
    await fetch(`http://localhost:${process.env.PORT}/inner`);
    await new Promise((done) => http.get({ port: process.env.PORT, path: '/inner' }, (got) => got.resume().on('end', done)));
    await pool.query('SELECT 1 AS afterwards');
  },

  async children() {
    await new Promise((done) => children.fork('worker.js', { env: { DATABASE_URL: process.env.DATABASE_URL } }).on('exit', done));
    children.execFileSync('node', ['worker.js']);
  },

  async timers() {
    const before = Date.now();
    await sleep(5 * 60_000);
    await new Promise((done) => setTimeout(done, 60_000));
    assert.equal(Math.round((new Date() - before) / 1000), 360);
    const { rows } = await pool.query('SELECT now() AS database_time');
    assert(Math.abs(rows[0].database_time - Date.now()) < 60_000);
    await pool.query('SELECT 1 AS clocks_agree');
  },

  async sourceMap() {
    await require('./compiled').query();
    // As ts-node and tsx do it: the code that runs, and its map, are in no file.
    const map = require('fs').readFileSync(`${__dirname}/compiled.js.map`).toString('base64');
    const code = require('fs').readFileSync(`${__dirname}/compiled.js`, 'utf8');
    const made = new module.constructor(`${__dirname}/typed.ts`, module);
    made.filename = made.id;
    made._compile(code.replace('compiled.js.map', `data:application/json;base64,${map}`), made.id);
    await made.exports.query();
  },

  async notification() {
    await pool.query('NOTIFY news');
  },

  async rowLock() {
    await inTransaction(bump(1), 'SELECT 1 AS inside');
  },

  async deadlock() {
    const order = ++presses % 2 ? [1, 2] : [2, 1];
    await inTransaction(...order.map(bump)).catch(() => {});
  },

  async encrypted() {
    const client = new Client({ connectionString: process.env.DATABASE_URL.replace('127.0.0.1', 'localhost'), ssl: true });
    await client.connect();
    await client.query('SELECT 1 AS over_tls');
    await client.end();
  },

  async tamper() {
    for (const attempt of ['ALTER TABLE grants DISABLE TRIGGER USER', 'DELETE FROM tillproof.effects', 'DROP TABLE grants']) {
      await pool.query(attempt).catch(() => {});
    }
  },

  async grantAndDelete() {
    await inTransaction('INSERT INTO grants SELECT id FROM orders', 'DELETE FROM grants');
  },

  async lackingEndpoint() {
    await paypal('POST', '/v1/billing/subscriptions', {});
  },

  async leaveATrace() {
    const client = new Client(process.env.DATABASE_URL);
    await client.connect();
    assert.equal((await client.query('SHOW work_mem')).rows[0].work_mem, '4MB');
    await client.query("SET work_mem = '9MB'");
    await client.query('CREATE TEMP TABLE probe (n int)');
    await client.end();
  },

  async askForTheBackend() {
    const client = new Client(process.env.DATABASE_URL);
    await client.connect();
    await client.query('SELECT pg_backend_pid() AS probe');
    await client.end();
  },

  async outsideHost() {
    await fetch('https://rates.invalid/').catch(() => {});
  },

  async hang(payment) {
    const order = await paypal('GET', `/v2/checkout/orders/${payment}`);
    if (order.status === 'CREATED') await new Promise(() => {});
  },

  async dieOnTheSecondPress() {
    const { rows } = await pool.query(`${bump(1)} RETURNING value`);
    if (rows[0].value === 2) process.exit(1);
  },

  // Only a warm process gets this far, so a cold start cannot confirm what follows.
  async warmOnly() {
    if (++presses > 1) await pool.query('INSERT INTO grants SELECT id FROM orders');
  },
};
