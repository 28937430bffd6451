const net = require('net');
const { Pool } = require('pg');

const { DATABASE_URL, LOCK } = process.env;
const max = Number(process.env.POOL ?? 10);

function withTemplates(sql) {
  return {
    open: (payment) => sql`insert into orders (payment) values (${payment})`,
    async settle(payment) {
      // Each statement names the press that it belongs to. They share a connection if the pool is small.
      const own = `press_${(globalThis.presses = (globalThis.presses ?? 0) + 1)}`;
      if (process.env.PIPELINE) await Promise.all([sql`select 1 as ${sql(own)}`, sql`select ${own}::text as ${sql(own)}`]);
      await sql.begin(async (tx) => {
        const [order] = await tx`select * from orders where payment = ${payment} ${LOCK ? tx`for update` : tx``}`;
        if (order.status !== 'open') return;
        await tx`update orders set status = 'paid' where id = ${order.id}`;
        await tx`insert into grants values (${order.id})`;
      });
    },
  };
}

function withDrizzle(db) {
  const { eq } = require('drizzle-orm');
  const { integer, pgTable, serial, text } = require('drizzle-orm/pg-core');
  const orders = pgTable('orders', { id: serial(), payment: text(), status: text() });
  const grants = pgTable('grants', { order_id: integer() });
  return {
    async open(payment) {
      await db.insert(orders).values({ payment });
    },
    async settle(payment) {
      await db.transaction(async (tx) => {
        const [order] = await tx.select().from(orders).where(eq(orders.payment, payment));
        if (order.status !== 'open') return;
        await tx.update(orders).set({ status: 'paid' }).where(eq(orders.id, order.id));
        await tx.insert(grants).values({ order_id: order.id });
      });
    },
  };
}

/** Through a relay, the adapter does not know the connection for the database's, as with a client that it lacks. */
function unhooked() {
  const url = new URL(DATABASE_URL);
  const { port, hostname } = url;
  net.createServer({ noDelay: true }, (near) => near.pipe(net.connect({ port, host: hostname, noDelay: true })).pipe(near)).listen(6543);
  url.port = 6543;
  const pool = new Pool({ connectionString: url.href, max });
  return {
    open: (payment) => pool.query('insert into orders (payment) values ($1)', [payment]),
    async settle(payment) {
      const tx = await pool.connect();
      try {
        await tx.query('begin');
        const [order] = (await tx.query(`select * from orders where payment = $1 ${LOCK ? 'for update' : ''}`, [payment])).rows;
        if (order.status === 'open') {
          await tx.query("update orders set status = 'paid' where id = $1", [order.id]);
          await tx.query('insert into grants values ($1)', [order.id]);
        }
        await tx.query('commit');
      } catch (error) {
        await tx.query('rollback');
        throw error;
      } finally {
        tx.release();
      }
    },
  };
}

const postgres = async (name) => (await import(name)).default(DATABASE_URL, { max, ssl: process.env.SSL ?? false });

module.exports = {
  unhooked,
  'postgres.js 3': async () => withTemplates(await postgres('postgres')),
  'postgres.js 4': async () => withTemplates(await postgres('postgres4')),
  'Drizzle on postgres.js': async () => withDrizzle(require('drizzle-orm/postgres-js').drizzle(await postgres('postgres'))),
  'Drizzle on pg': () => withDrizzle(require('drizzle-orm/node-postgres').drizzle(new Pool({ connectionString: DATABASE_URL, max }))),
};
