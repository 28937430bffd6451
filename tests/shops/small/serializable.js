// Correct by SERIALIZABLE with retry, and no lock or unique index. It authorises, then captures, and checks signatures itself.
const crypto = require('crypto');
const zlib = require('zlib');
const { paypal, createPayment, transaction, run } = require('./lib');

const SCHEMA = `
  CREATE TABLE orders (id serial PRIMARY KEY, cart text NOT NULL, payment text NOT NULL, status text NOT NULL DEFAULT 'open');
  CREATE TABLE grants (order_id int NOT NULL)`;

const STATUS = { COMPLETED: 'paid', DECLINED: 'failed' };

async function serially(work) {
  for (;;) {
    try {
      return await transaction('BEGIN ISOLATION LEVEL SERIALIZABLE', work);
    } catch (error) {
      if (!['40001', '40P01'].includes(error.code)) throw error;
    }
  }
}

function record(payment, captureStatus) {
  return serially(async (tx) => {
    const { rows: [order] } = await tx.query('SELECT * FROM orders WHERE payment = $1', [payment]);
    const status = STATUS[captureStatus];
    if (order.status !== 'open' || !status) return order.status;
    await tx.query('UPDATE orders SET status = $2 WHERE id = $1', [order.id, status]);
    if (status === 'paid') await tx.query('INSERT INTO grants VALUES ($1)', [order.id]);
    return status;
  });
}

async function isSigned(headers, raw) {
  const url = headers['paypal-cert-url'] ?? '';
  if (!url.startsWith('https://api.paypal.com/')) return false;
  const certificate = await (await fetch(url)).text();
  const signed = [headers['paypal-transmission-id'], headers['paypal-transmission-time'], process.env.WEBHOOK_ID, zlib.crc32(raw)];
  return crypto.verify('sha256', Buffer.from(signed.join('|')), certificate, Buffer.from(headers['paypal-transmission-sig'], 'base64'));
}

const routes = {
  '/begin': ({ query }) =>
    serially(async (tx) => {
      const { rows } = await tx.query("SELECT * FROM orders WHERE cart = $1 AND status <> 'failed'", [query.cart]);
      if (rows.length) return rows[0].status === 'open' ? [200, rows[0].payment] : 409;
      const payment = await createPayment('AUTHORIZE');
      await tx.query('INSERT INTO orders (cart, payment) VALUES ($1, $2)', [query.cart, payment]);
      return [201, payment];
    }),
  async '/return'({ query: { token } }) {
    let capture;
    try {
      const order = await paypal('POST', `/v2/checkout/orders/${token}/authorize`, { key: token });
      const { id } = order.purchase_units[0].payments.authorizations[0];
      capture = await paypal('POST', `/v2/payments/authorizations/${id}/capture`, { key: id });
    } catch (error) {
      if (!error.refused) return 202;
    }
    const status = await record(token, capture?.status);
    return status === 'paid' ? 200 : status === 'open' && capture ? 202 : 402;
  },
  async '/hook'({ headers, raw }) {
    if (!(await isSigned(headers, raw))) return 400;
    const { resource_type: type, resource } = JSON.parse(raw);
    if (type === 'capture') await record(resource.supplementary_data.related_ids.order_id, resource.status);
    return 200;
  },
};

run(SCHEMA, routes);
