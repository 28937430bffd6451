// A throwaway database in the Postgres that PGHOST, PGPORT, PGUSER and PGPASSWORD name. That user must be able to make it.
const net = require('node:net');
const { Client } = require('pg');

const { PGHOST = '127.0.0.1', PGPORT = '5432', PGUSER = 'postgres', PGPASSWORD = '' } = process.env;
const LOGIN = { host: PGHOST, port: Number(PGPORT), user: PGUSER, password: PGPASSWORD };
const SSL_REQUEST = Buffer.from('0000000804d2162f', 'hex');

class Database {
  scheme = 'postgresql';
  login = LOGIN;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.admin = new Client({ ...LOGIN, database: 'postgres' });
    this.client = new Client({ ...LOGIN, database: name });
  }

  async create() {
    await this.admin.connect();
    await this.admin.query(`CREATE DATABASE ${this.name}`);
    await this.client.connect();
  }

  async drop() {
    await this.client.end();
    await this.admin.query(`DROP DATABASE IF EXISTS ${this.name} WITH (FORCE)`);
    await this.admin.end();
  }

  /** @param {string} sql @returns {Promise<any[]>} */
  async rows(sql) {
    return (await this.client.query(sql)).rows;
  }

  async hasWaiter() {
    return (await this.rows('SELECT FROM pg_locks WHERE NOT granted')).length > 0;
  }

  /** A connection for the shop's. `read` gives the SQL in what the shop sent, or nothing if that is not to go on. @param {net.Socket} shop */
  dial(shop) {
    const server = PGHOST.startsWith('/') ? net.connect(`${PGHOST}/.s.PGSQL.${PGPORT}`) : net.connect(LOGIN);
    server.pipe(shop);
    const read = (/** @type {Buffer} */ chunk) => {
      if (!chunk.equals(SSL_REQUEST)) return chunk.toString();
      shop.write('N');
      return undefined;
    };
    return { server, read };
  }
}

module.exports = { Database };
