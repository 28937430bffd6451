// A correct shop. Tests pick an experiment, which each press of "pay" runs first.
const http = require('http');
const { pool, paypal } = require('./lib');

const experiment = require('./experiments')[process.env.EXPERIMENT ?? 'none'];

async function settle(payment) {
  const order = await paypal('POST', `/v2/checkout/orders/${payment}/capture`, {}, { 'paypal-request-id': payment });
  if (order.status !== 'COMPLETED') return order.debug_id && !order.details ? 503 : 402;
  await pool.query(
    `WITH paid AS (UPDATE orders SET status = 'paid' WHERE payment = $1 AND status = 'open' RETURNING id)
     INSERT INTO grants SELECT id FROM paid`,
    [payment],
  );
  return 200;
}

const routes = {
  async '/begin'() {
    const unit = { amount: { currency_code: 'EUR', value: '10.00' } };
    const order = await paypal('POST', '/v2/checkout/orders', { intent: 'CAPTURE', purchase_units: [unit] });
    await pool.query('INSERT INTO orders (payment) VALUES ($1)', [order.id]);
    return 201;
  },
  async '/pay'(body) {
    await experiment(body.payment);
    return process.env.ONLY_THE_WEBHOOK_CAPTURES ? 202 : await settle(body.payment);
  },
  async '/hook'({ resource }) {
    const payment = resource.supplementary_data?.related_ids.order_id ?? resource.id;
    if (process.env.TRUSTING) await pool.query("UPDATE orders SET status = 'paid' WHERE payment = $1", [payment]);
    else if ((await settle(payment)) === 503) return 503;
    return 200;
  },
  async '/inner'() {
    await pool.query('SELECT 1 AS inner_call');
    return 200;
  },
};

http
  .createServer((request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', async () => {
      const route = routes[request.url] ?? (async () => 404);
      response.statusCode = await route(body && JSON.parse(body)).catch((error) => console.error(error) ?? 500);
      response.end(process.env.SAYING ?? '');
    });
  })
  .listen(process.env.PORT);
