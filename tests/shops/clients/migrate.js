const { Pool } = require('pg');

const pool = new Pool({ connectionString: process.env.DATABASE_URL });
pool
  .query(
    `CREATE TABLE orders (id serial PRIMARY KEY, payment text UNIQUE NOT NULL, status text NOT NULL DEFAULT 'open');
     CREATE TABLE grants (order_id int NOT NULL)`,
  )
  .then(() => pool.end());
