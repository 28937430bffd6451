// Confirms twice when two presses meet. patches/ has a fix that only looks whole, and one that is.
const { pool, paypal, createPayment, transaction, run } = require('./lib');

const SCHEMA = `
  CREATE TABLE orders (id serial PRIMARY KEY, payment text NOT NULL, status text NOT NULL DEFAULT 'open');
  CREATE TABLE grants (order_id int NOT NULL)`;

const routes = {
  async '/begin'() {
    await pool.query('INSERT INTO orders (payment) VALUES ($1)', [await createPayment('CAPTURE')]);
    return 201;
  },
  async '/return'({ query: { token } }) {
    await paypal('POST', `/v2/checkout/orders/${token}/capture`, { key: token });
    const finished = await transaction('BEGIN', async (tx) => {
      const { rows: [order] } = await tx.query('SELECT * FROM orders WHERE payment = $1', [token]);
      if (order.status === 'paid') return undefined;
      await tx.query("UPDATE orders SET status = 'paid' WHERE id = $1", [order.id]);
      return order;
    });
    if (finished) await pool.query('INSERT INTO grants VALUES ($1)', [finished.id]);
    return 200;
  },
};

run(SCHEMA, routes);
