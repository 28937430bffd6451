const { pool } = require('./lib');

setTimeout(() => pool.query('SELECT 1 AS from_child').then(() => pool.end()), 60_000);
