// A throwaway database in the MariaDB that MYSQL_HOST, MYSQL_TCP_PORT, MYSQL_USER and MYSQL_PWD name. That user must be
// able to make it. The host may be a socket's path.
const net = require('node:net');
const mysql = require('mysql2/promise');

const { MYSQL_HOST = '127.0.0.1', MYSQL_TCP_PORT = '3306', MYSQL_USER = 'root', MYSQL_PWD = '' } = process.env;
const socketPath = MYSQL_HOST.startsWith('/') ? MYSQL_HOST : undefined;
const LOGIN = { host: MYSQL_HOST, port: Number(MYSQL_TCP_PORT), user: MYSQL_USER, password: MYSQL_PWD };
const [PREPARE, EXECUTE, OFFERS_TLS] = [0x16, 0x17, 0x08];

class Database {
  scheme = 'mysql';
  login = LOGIN;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.client = mysql.createConnection({ ...LOGIN, socketPath });
  }

  async create() {
    await this.rows(`CREATE DATABASE ${this.name}`);
    await this.rows(`USE ${this.name}`);
  }

  async drop() {
    await this.rows(`DROP DATABASE IF EXISTS ${this.name}`);
    await (await this.client).end();
  }

  /** @param {string} sql @returns {Promise<any>} */
  async rows(sql) {
    return (await (await this.client).query(sql))[0];
  }

  async hasWaiter() {
    return Number((await this.rows("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'"))[0].Value) > 0;
  }

  /** A connection for the shop's. `read` gives the SQL in what the shop sent. @param {net.Socket} shop */
  dial(shop) {
    const server = socketPath ? net.connect(socketPath) : net.connect(LOGIN);
    // A statement is prepared once, and then run by its number.
    const prepared = new Map();
    let preparing = '';
    server.once('data', (greeting) => (greeting[greeting.indexOf(0, 4) + 15] &= ~OFFERS_TLS));
    server.on('data', (chunk) => {
      if (preparing) prepared.set(chunk.readUInt32LE(5), preparing);
      preparing = '';
    });
    server.pipe(shop);
    const read = (/** @type {Buffer} */ chunk) => {
      if (chunk[3] === 0 && chunk[4] === EXECUTE) return prepared.get(chunk.readUInt32LE(5)) ?? '';
      if (chunk[3] === 0 && chunk[4] === PREPARE) preparing = chunk.toString();
      return preparing ? '' : chunk.toString();
    };
    return { server, read };
  }
}

module.exports = { Database };
