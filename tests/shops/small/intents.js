// A correct shop on Stripe's PaymentIntents, in each of the ways that WAY names.
const { createHmac } = require('crypto');
const { pool, run } = require('./lib');

const { WAY, KEY, SECRET, KEYLESS } = process.env;
const SALE = { amount: 1000, currency: 'eur', capture_method: WAY === 'authorize' ? 'manual' : 'automatic' };

async function stripe(path, form, key) {
  const response = await fetch(`https://api.stripe.com/v1/payment_intents${path}`, {
    method: form ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${KEY}`, ...(key && { 'idempotency-key': key }) },
    body: form && new URLSearchParams(form),
  });
  const reply = await response.json();
  if (reply.error?.code === 'resource_missing') return { metadata: {} };
  if (reply.error && !reply.error.payment_intent) throw new Error(reply.error.message);
  return reply.error?.payment_intent ?? reply;
}

async function settle(intent) {
  if (intent.status === 'requires_capture') intent = await stripe(`/${intent.id}/capture`, {});
  if (intent.status !== 'succeeded') {
    const { rowCount: isPaidSince } = await pool.query('SELECT FROM orders WHERE payment = $1', [intent.id]);
    return isPaidSince ? 200 : intent.status === 'processing' ? 202 : 402;
  }
  await pool.query(
    `WITH paid AS (INSERT INTO orders (payment, status) VALUES ($1, 'paid') ON CONFLICT DO NOTHING RETURNING id)
     INSERT INTO grants SELECT id FROM paid`,
    [intent.id],
  );
  return 200;
}

run('CREATE TABLE orders (id serial, payment text UNIQUE, status text); CREATE TABLE grants (order_id int)', {
  async '/begin'({ query }) {
    return WAY === 'at-once' ? 200 : [200, (await stripe('', SALE, query.cart)).id];
  },
  async '/pay'({ query: { payment, method } }) {
    if (WAY === 'at-once') {
      return settle(await stripe('', { ...SALE, confirm: true, payment_method: method }, !KEYLESS && method));
    }
    return settle(await (WAY === 'confirm' ? stripe(`/${payment}/confirm`, { payment_method: method }) : stripe(`/${payment}`)));
  },
  async '/hook'({ raw, headers }) {
    const [, time, signature] = /t=(\d+),v1=(\w+)/.exec(headers['stripe-signature']) ?? [];
    const digest = createHmac('sha256', SECRET).update(`${time}.${raw}`).digest('hex');
    if (signature !== digest || Date.now() / 1000 - time > 300) return 400;
    await settle(JSON.parse(raw).data.object);
    return 200;
  },
});
