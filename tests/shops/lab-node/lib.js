const { Pool } = require('pg');

const pool = new Pool({ connectionString: process.env.DATABASE_URL, max: Number(process.env.POOL ?? 10) });

async function paypal(method, path, body, headers = {}) {
  const response = await fetch(`https://api-m.paypal.com${path}`, {
    method,
    headers: { authorization: `Basic ${btoa(process.env.PAYPAL_LOGIN)}`, ...headers },
    body: body && JSON.stringify(body),
  });
  return await response.json();
}

module.exports = { pool, paypal };
