// What the two shops here share. Each is one file, with a target file of the same name.
const http = require('http');
const { Pool } = require('pg');

const SCHEMA = `
  CREATE TABLE orders (id serial PRIMARY KEY, payment text UNIQUE NOT NULL, status text NOT NULL DEFAULT 'open');
  CREATE TABLE grants (order_id int NOT NULL)`;

const pool = new Pool({ connectionString: process.env.DATABASE_URL });
pool.on('error', console.error);

async function paypal(method, path, body) {
  const response = await fetch(`https://api-m.paypal.com/v2/checkout/orders${path}`, {
    method,
    headers: { authorization: `Basic ${btoa(process.env.PAYPAL_LOGIN)}` },
    body: body && JSON.stringify(body),
  });
  if (!response.ok && response.status !== 422) throw new Error(`PayPal gave ${response.status}`);
  return response.json();
}

async function begin() {
  const { id } = await paypal('POST', '', { intent: 'CAPTURE', purchase_units: [{ amount: { currency_code: 'EUR', value: '10.00' } }] });
  await pool.query('INSERT INTO orders (payment) VALUES ($1)', [id]);
  return 201;
}

async function transaction(work) {
  const client = await pool.connect();
  try {
    await client.query('BEGIN');
    await work(client);
    await client.query('COMMIT');
  } catch (error) {
    await client.query('ROLLBACK');
    throw error;
  } finally {
    client.release();
  }
}

// `book` is given each payment that PayPal says it has taken, as often as anybody asks. It gives a status.
function serve(book) {
  async function check(payment, otherwise) {
    const [capture] = (await paypal('GET', `/${payment}`)).purchase_units[0].payments?.captures ?? [];
    return capture?.status === 'COMPLETED' ? book(payment) : otherwise(capture);
  }
  const routes = {
    '/begin': begin,
    async '/pay'({ payment }) {
      await paypal('POST', `/${payment}/capture`);
      return check(payment, (capture) => (capture?.status === 'PENDING' ? 202 : 402));
    },
    '/hook': ({ resource }) => check(resource.supplementary_data.related_ids.order_id, () => 200),
  };
  http
    .createServer(async (request, response) => {
      const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || '{}');
      response.writeHead(await routes[request.url](body).catch((error) => console.error(error) ?? 500)).end();
    })
    .listen(process.env.PORT);
}

if (require.main === module) pool.query(SCHEMA).then(() => pool.end());

module.exports = { pool, serve, transaction };
