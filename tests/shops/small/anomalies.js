// Two presses meet in one of the classic anomalies, at the isolation level given. Seeing it makes an extra grant.
const { pool, paypal, createPayment, transaction, run } = require('./lib');

const SCHEMA = `
  CREATE TABLE orders (id serial PRIMARY KEY, payment text NOT NULL, status text NOT NULL DEFAULT 'open', presses int DEFAULT 0);
  CREATE TABLE grants (order_id int NOT NULL);
  CREATE TABLE cells (id int PRIMARY KEY, value int NOT NULL);
  INSERT INTO cells VALUES (1, 1), (2, 1)`;

const read = async (tx, id) => (await tx.query('SELECT value FROM cells WHERE id = $1', [id])).rows[0].value;
const write = (tx, id, value) => tx.query('UPDATE cells SET value = $2 WHERE id = $1', [id, value]);
const isolated = (work) => transaction(`BEGIN ISOLATION LEVEL ${process.env.LEVEL}`, work);

// Each says whether this press saw what no serial order could show.
const anomalies = {
  async 'lost update'() {
    await isolated(async (tx) => {
      await write(tx, 1, (await read(tx, 1)) + 1);
      await tx.query('UPDATE cells SET value = value + 1 WHERE id = 2');
    });
    return (await pool.query('SELECT min(value) <> max(value) AS seen FROM cells')).rows[0].seen;
  },
  'read skew': (press) =>
    isolated(async (tx) => {
      if (press === 1) return (await read(tx, 1)) + (await read(tx, 2)) !== 2;
      await write(tx, 1, 0);
      await write(tx, 2, 2);
      return false;
    }),
  async 'write skew'(press) {
    await isolated(async (tx) => {
      if ((await read(tx, 1)) + (await read(tx, 2)) === 2) await write(tx, press, 0);
    });
    return (await pool.query('SELECT sum(value) = 0 AS seen FROM cells')).rows[0].seen;
  },
};

const routes = {
  async '/begin'() {
    await pool.query('INSERT INTO orders (payment) VALUES ($1)', [await createPayment('CAPTURE')]);
    return 201;
  },
  async '/return'({ query: { token } }) {
    await paypal('POST', `/v2/checkout/orders/${token}/capture`, { key: token });
    const { rows: [order] } = await pool.query(
      `WITH pressed AS (UPDATE orders SET status = 'paid', presses = presses + 1 RETURNING *),
            granted AS (INSERT INTO grants SELECT id FROM pressed WHERE presses = 1)
       SELECT * FROM pressed`,
    );
    const seen = await anomalies[process.env.ANOMALY](order.presses).catch((error) => (error.code === '40001' ? false : Promise.reject(error)));
    if (seen) await pool.query('INSERT INTO grants VALUES ($1)', [order.id]);
    return 200;
  },
};

run(SCHEMA, routes);
