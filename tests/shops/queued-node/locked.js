// Correct by a lock in Redis alone. The lock outlasts any stall, and expires if its holder is killed.
const { randomUUID } = require('crypto');
const { pool, serve, transaction } = require('./lib');

const FREE = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end";
const SECONDS = 300;

const redis = require('redis').createClient({ url: process.env.REDIS_URL });

async function take(lock, token) {
  return redis.sendCommand(['SET', lock, token, 'NX', 'EX', `${SECONDS}`]);
}

async function book(payment) {
  const [lock, token] = [`lock:${payment}`, randomUUID()];
  if (!(await take(lock, token))) return 503;
  try {
    const { rows: [order] } = await pool.query('SELECT id, status FROM orders WHERE payment = $1', [payment]);
    if (order.status === 'paid') return 200;
    await transaction(async (client) => {
      await client.query("UPDATE orders SET status = 'paid' WHERE id = $1", [order.id]);
      await client.query('INSERT INTO grants VALUES ($1)', [order.id]);
    });
    return 200;
  } finally {
    await redis.eval(FREE, { keys: [lock], arguments: [token] });
  }
}

redis.connect().then(() => serve(book));
