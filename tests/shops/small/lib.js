// What the small shops share. Each is one file, with a target file of the same name.
const http = require('http');
const { Pool } = require('pg');

const pool = new Pool({ connectionString: process.env.DATABASE_URL });
pool.on('error', console.error);

async function paypal(method, path, { body, key } = {}) {
  const response = await fetch(`https://api-m.paypal.com${path}`, {
    method,
    headers: { authorization: `Basic ${btoa(process.env.PAYPAL_LOGIN)}`, ...(key && { 'paypal-request-id': key }) },
    body: body && JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.name), { refused: response.status === 422 });
  return reply;
}

async function createPayment(intent) {
  const body = {
    intent,
    purchase_units: [{ amount: { currency_code: 'EUR', value: '10.00' } }],
    application_context: { return_url: 'https://shop.example/return' },
  };
  return (await paypal('POST', '/v2/checkout/orders', { body })).id;
}

async function transaction(begin, work) {
  const client = await pool.connect();
  try {
    await client.query(begin);
    const result = await work(client);
    await client.query('COMMIT');
    return result;
  } catch (error) {
    await client.query('ROLLBACK');
    throw error;
  } finally {
    client.release();
  }
}

// With `migrate`, makes the tables. Otherwise serves the routes, each of which gives a status, or a status and a body.
function run(schema, routes, background = () => {}) {
  if (process.argv[2] === 'migrate') return pool.query(schema).then(() => pool.end());
  background();
  return http
    .createServer(async (request, response) => {
      const url = new URL(request.url, 'http://shop');
      const raw = Buffer.concat(await request.toArray());
      const given = { query: Object.fromEntries(url.searchParams), raw, headers: request.headers };
      const [status, body] = [await routes[url.pathname](given).catch((error) => console.error(error) ?? 500)].flat();
      response.writeHead(status).end(body);
    })
    .listen(process.env.PORT);
}

module.exports = { pool, paypal, createPayment, transaction, run };
