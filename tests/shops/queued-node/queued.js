// Correct with BullMQ. A job is queued after the commit, each time that the payment is seen, and may run any number of times.
const { Queue, Worker } = require('bullmq');
const { pool, serve, transaction } = require('./lib');

const connection = { host: process.env.REDIS_HOST, port: Number(process.env.REDIS_PORT) };

async function fulfil({ data: { payment } }) {
  await pool.query(
    `WITH served AS (UPDATE orders SET status = 'served' WHERE payment = $1 AND status = 'paid' RETURNING id)
     INSERT INTO grants SELECT id FROM served`,
    [payment],
  );
}

async function book(queue, payment) {
  await transaction(async (client) => {
    await client.query("UPDATE orders SET status = 'paid' WHERE payment = $1 AND status = 'open'", [payment]);
  });
  await queue.add('fulfil', { payment }, { jobId: payment, attempts: 5, backoff: 20_000 });
  return 200;
}

if (process.argv[2] === 'work') {
  new Worker('orders', fulfil, { connection }).on('error', console.error);
} else {
  const queue = new Queue('orders', { connection });
  serve((payment) => book(queue, payment));
}
