// Correct by conditional updates. It trusts no webhook: each only makes it ask PayPal. A worker fulfils from an outbox.
const { Client } = require('pg');
const { pool, paypal, createPayment, run } = require('./lib');

const SCHEMA = `
  CREATE TABLE orders (id serial PRIMARY KEY, cart text NOT NULL, payment text UNIQUE NOT NULL, capture text,
                       status text NOT NULL DEFAULT 'open', refunded int NOT NULL DEFAULT 0);
  CREATE UNIQUE INDEX ON orders (cart) WHERE status <> 'failed';
  CREATE TABLE outbox (order_id int PRIMARY KEY);
  CREATE TABLE grants (order_id int NOT NULL)`;

const STATUS = { COMPLETED: 'paid', PARTIALLY_REFUNDED: 'paid', REFUNDED: 'refunded', DECLINED: 'failed', PENDING: 'open' };

async function catchUp(payment) {
  const { captures: [capture] = [], refunds = [] } = (await paypal('GET', `/v2/checkout/orders/${payment}`)).purchase_units[0].payments ?? {};
  if (!capture) return;
  const refunded = refunds.reduce((sum, refund) => sum + Math.round(refund.amount.value * 100), 0);
  await pool.query(
    `WITH moved AS (UPDATE orders SET status = $2, capture = $3 WHERE payment = $1 AND status = 'open' RETURNING id, status),
          queued AS (INSERT INTO outbox SELECT id FROM moved WHERE status = 'paid' RETURNING order_id)
     SELECT pg_notify('outbox', '') FROM queued`,
    [payment, STATUS[capture.status], capture.id],
  );
  await pool.query('UPDATE orders SET refunded = $2, status = $3 WHERE payment = $1 AND refunded < $2', [payment, refunded, STATUS[capture.status]]);
}

const work = () =>
  pool
    .query(`WITH taken AS (DELETE FROM outbox RETURNING order_id)
            INSERT INTO grants SELECT id FROM taken JOIN orders ON id = order_id WHERE status = 'paid'`)
    .catch(console.error);

const routes = {
  async '/begin'({ query }) {
    const { rows } = await pool.query("SELECT payment, status FROM orders WHERE cart = $1 AND status <> 'failed'", [query.cart]);
    if (rows.length) return rows[0].status === 'open' ? [200, rows[0].payment] : 409;
    const payment = await createPayment('CAPTURE');
    await pool.query('INSERT INTO orders (cart, payment) VALUES ($1, $2)', [query.cart, payment]);
    return [201, payment];
  },
  async '/return'({ query: { token } }) {
    const error = await paypal('POST', `/v2/checkout/orders/${token}/capture`).then(() => null, (thrown) => thrown);
    await catchUp(token);
    const { rows: [order] } = await pool.query('SELECT status, capture FROM orders WHERE payment = $1', [token]);
    if (order.status === 'open') return error?.refused && !order.capture ? 402 : 202;
    return order.status === 'failed' ? 402 : 200;
  },
  async '/hook'({ raw }) {
    const { resource_type: type, resource } = JSON.parse(raw);
    if (type !== 'capture' && type !== 'refund') return 200;
    const up = resource.links.find((link) => link.rel === 'up').href;
    const capture = type === 'refund' ? await paypal('GET', new URL(up).pathname) : resource;
    await catchUp(capture.supplementary_data.related_ids.order_id);
    return 200;
  },
};

run(SCHEMA, routes, async () => {
  const listener = new Client(process.env.DATABASE_URL).on('notification', work);
  await listener.connect();
  await listener.query('LISTEN outbox');
  setInterval(work, 20 * 60_000);
});
