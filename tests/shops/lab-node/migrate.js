const { pool } = require('./lib');

pool.query(require('fs').readFileSync('schema.sql', 'utf8')).then(() => pool.end());
