// Runs the shop on a throwaway database, with a stub for its provider, and can hold it at one step.
const { spawn } = require('node:child_process');
const { randomUUID } = require('node:crypto');
const { once } = require('node:events');
const http = require('node:http');
const net = require('node:net');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');

/** @typedef {{ statement?: string, call?: string, reply?: string, answer?: 'lost' | 'heard', nth?: number }} Point */

/** @param {() => unknown} isSo */
async function until(isSo, seconds = 60) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(10)) if (await isSo()) return true;
  return false;
}

/** @param {net.Server} server */
async function listen(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return /** @type {net.AddressInfo} */ (server.address()).port;
}

/** The settings hold no secret, only `{env.NAME}`. Most shops are content with any value. @param {any} config */
function withSecrets(config) {
  let text = JSON.stringify(config);
  for (const name of Object.keys(config.secrets)) {
    if (process.env[name] === undefined) console.error(`${name} is not set, so a value is made up.`);
    const value = process.env[name] ?? `made-up-for-this-test-${name}`.padEnd(40, '0');
    text = text.replaceAll(`{env.${name}}`, () => JSON.stringify(value).slice(1, -1));
  }
  return JSON.parse(text);
}

class Shop {
  /** @param {any} config @param {any} provider @param {typeof import('./postgres.cjs').Database} Database */
  constructor(config, provider, Database) {
    this.config = withSecrets(config);
    this.provider = provider;
    this.values = { ...provider.settings, 'buyer.email': 'buyer@example.com', 'buyer.name': 'Test Buyer', 'buyer.id': 'b1' };
    this.db = new Database(`payment_test_${randomUUID().slice(0, 8)}`);
    /** @type {{ paid: boolean, wasCharged: boolean }[]} What the buyer was told. */
    this.answers = [];
    /** @type {{ port: number, child?: import('node:child_process').ChildProcess }[]} */
    this.replicas = [];
    /** @type {Map<string, string>} Mails and calls to other hosts, by their idempotency key. */
    this.sent = new Map();
    this.cookies = new Map();
    /** @type {(Point & { how?: string, reached?: boolean })[]} */
    this.traps = [];
    this.stubPort = this.serving = 0;
    this.isDeaf = false;
  }

  async start() {
    const { name, scheme, login: { user, password } } = this.db;
    await this.db.create();
    this.stubPort = await listen(http.createServer((request, response) => this.stub(request, response)));
    const port = await listen(net.createServer((socket) => this.relay(socket)));
    Object.assign(this.values, {
      'db.url': `${scheme}://${user}:${encodeURIComponent(password)}@127.0.0.1:${port}/${name}`,
      'db.host': '127.0.0.1', 'db.port': port, 'db.name': name, 'db.user': user, 'db.password': password,
      'smtp.host': '127.0.0.1', 'smtp.port': await listen(net.createServer((socket) => this.takeMail(socket))),
    });
    for (const command of this.config.setup) await this.finish(command);
    await this.boot();
    for (const sql of this.config.watch) await this.db.rows(sql);
  }

  async stop() {
    await this.kill();
    await this.db.drop();
  }

  // What a test does

  /** Runs one of the buyer's flows, and says whether it went through. @param {string} flow */
  async run(flow) {
    const { port } = this.replicas[this.serving % this.replicas.length];
    const back = flow === 'pay' && this.provider.returnUrl();
    for (const request of this.config.flows[flow] ?? (back ? [{ method: 'GET', path: back }] : [])) {
      const reply = await this.visit(port, this.fill(request), flow === 'pay');
      if (!reply.status || reply.status >= 400) return false;
      for (const [name, from] of Object.entries(request.save ?? {})) this.values[name] = this.read(reply, from);
    }
    if (flow === 'begin') Object.assign(this.values, this.provider.values());
    return true;
  }

  async approve() {
    this.provider.approve();
    await this.run('review');
  }

  /** A buyer who has not been told "paid" tries the last request again. */
  async repeat() {
    if (this.last && !this.wasToldPaid) await this.visit(this.replicas[0].port, this.last, true);
  }

  async startAgain() {
    if (this.wasToldPaid || !(await this.run('begin'))) return;
    await this.approve();
    await this.run('pay');
  }

  /** Delivers the latest webhook of each type. @param {string[]} types */
  async deliver(...types) {
    const { port } = this.replicas[this.serving % this.replicas.length];
    for (const event of types.flatMap((type) => this.provider.events.findLast((/** @type {any} */ e) => e.type === type) ?? [])) {
      await this.post(port, event);
    }
  }

  /** @param {Point} point @param {string} how */
  fail(point, how) {
    this.traps.push({ ...point, how });
  }

  /**
   * Holds `first` at a point, until `second` has finished or waits for it.
   * @param {() => Promise<unknown>} first @param {Point} point @param {() => Promise<unknown>} second
   */
  async race(first, point, second) {
    const { running } = await this.hold(first, point);
    let isDone = false;
    this.serving = 1;
    const other = second().finally(() => (isDone = true));
    await until(() => isDone || this.db.hasWaiter(), 5);
    this.traps = [];
    this.serving = 0;
    await Promise.all([running, other]);
  }

  /** Kills the shop when `work` comes to a point, and starts it again. @param {() => Promise<unknown>} work @param {Point} point */
  async crash(work, point) {
    this.isDeaf = point.answer === 'lost';
    const { running } = await this.hold(work, point);
    await this.kill();
    await running;
    this.traps = [];
    this.isDeaf = false;
    await this.boot();
  }

  /** Gives the shop every chance: webhooks come until acknowledged, jobs run, and a buyer who `persists` tries again. @param {boolean} persists */
  async settle(persists) {
    this.provider.resolve(true);
    for (const round of [1, 2, 3]) {
      if (persists && round === 2) await this.repeat();
      if (persists && round === 3 && !this.provider.charges().length) await this.startAgain();
      for (const event of this.provider.events) {
        if (!event.isAcknowledged && this.config.events.includes(event.type)) await this.post(this.replicas[0].port, event);
      }
      for (const command of this.config.jobs) await this.finish(command);
    }
  }

  /** For work that the shop finishes in the background. @param {() => Promise<void>} check */
  async eventually(check) {
    if (!(await until(() => check().then(() => true, () => false), 1.5))) await check();
  }

  /** The shop's rows for the stub's payments, each with the amount `charged` for it. */
  async orders() {
    const rows = await this.db.rows(this.config.orders);
    const paired = rows.map((row) => [row, this.provider.find(row.payment)]).filter(([, payment]) => payment);
    return paired.map(([row, { charged }]) => ({ ...row, isPaid: this.config.paid.includes(String(row.status)), charged }));
  }

  /** How often a fulfilment has happened. @param {string} name */
  async count(name) {
    const rows = (await this.db.rows('SELECT name FROM payment_test_effects')).filter((row) => row.name === name);
    const sign = this.config.sends[name];
    return rows.length + [...this.sent.values()].filter((text) => sign && text.includes(sign)).length;
  }

  get wasToldPaid() {
    return this.answers.some((answer) => answer.paid);
  }

  // The shop's processes

  /** @param {string} command */
  spawn(command, port = 0) {
    const values = { ...this.values, port, 'shop.url': `http://localhost:${port}` };
    const preload = `--require ${JSON.stringify(path.join(__dirname, 'redirect.cjs'))}`;
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, ...this.fill(this.config.env, values) };
    Object.assign(env, { STUB_PORT: this.stubPort, NODE_OPTIONS: `${env.NODE_OPTIONS ?? ''} ${preload}` });
    return spawn(this.fill(command, values), { cwd: path.dirname(__dirname), env, shell: true, detached: true, stdio: ['ignore', 2, 2] });
  }

  /** @param {string} command */
  async finish(command) {
    if ((await once(this.spawn(command), 'exit'))[0]) throw new Error(`${command} failed`);
  }

  async boot() {
    for (this.replicas = []; this.replicas.length < this.config.replicas; ) {
      const free = net.createServer();
      const port = await listen(free);
      await once(free.close(), 'close');
      this.replicas.push({ port, child: this.spawn(this.config.start, port) });
      const isUp = () => new Promise((resolve) => {
        const probe = net.connect(port, '127.0.0.1', () => resolve(probe.end())).on('error', () => resolve(false));
      });
      if (!(await until(isUp, 180))) throw new Error('The shop does not start');
    }
  }

  async kill() {
    for (const { child } of this.replicas.splice(0)) {
      if (child?.pid && child.exitCode === null && process.kill(-child.pid, 'SIGKILL')) await once(child, 'exit');
    }
  }

  // Holding a step

  /** @param {() => Promise<unknown>} work @param {Point} point */
  async hold(work, point) {
    const trap = { ...point, reached: false };
    let isDone = false;
    this.traps.push(trap);
    const running = work().finally(() => (isDone = true));
    await until(() => trap.reached || isDone);
    return { running };
  }

  /** Waits while this step is held. Gives how it should fail, if it should. @param {'statement' | 'call' | 'reply'} kind @param {string} text */
  async pass(kind, text) {
    const trap = this.traps.find((point) => !point.reached && point[kind] && text.includes(point[kind]));
    if (!trap || (trap.nth = (trap.nth ?? 1) - 1) > 0) return undefined;
    trap.reached = true;
    if (!trap.how) await until(() => !this.traps.includes(trap));
    return trap.how;
  }

  /** Passes the shop's statements on to the database. @param {net.Socket} socket */
  async relay(socket) {
    const { server, read } = this.db.dial(socket);
    const { replicas } = this;
    server.on('error', () => socket.destroy());
    try {
      for await (const chunk of socket) {
        const sql = read(chunk);
        if (sql === undefined) continue;
        await this.pass('statement', sql.replace(/\s+/g, ' '));
        if (replicas !== this.replicas || socket.destroyed) break;
        server.write(chunk);
      }
    } catch {
      // The shop was killed.
    }
    server.destroy();
  }

  /** @param {http.IncomingMessage} request @param {http.ServerResponse} response */
  async stub(request, response) {
    const body = Buffer.concat(await request.toArray()).toString();
    const { host = '', 'idempotency-key': key } = request.headers;
    const url = new URL(String(request.url), `https://${host}`);
    const other = this.config.hosts[url.hostname];
    const call = `${request.method} ${other ? url.hostname : ''}${url.pathname.replace(/\/(?!v\d\/|oauth2)[^/]*\d[^/]*/g, '/{id}')}.`;
    let how = await this.pass('call', call);
    if (how === 'lost' || request.socket.destroyed) return request.socket.destroy();
    if (other && !how) this.sent.set(String(key ?? randomUUID()), url.hostname);
    let [status, reply] = how ? [Number(how), {}] : (other ?? this.provider.answer(request.method, url, request.headers, body));
    if ((how = await this.pass('reply', call)) === 'lost') return request.socket.destroy();
    if (how) [status, reply] = [Number(how), {}];
    return response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(reply));
  }

  /** @param {net.Socket} socket */
  takeMail(socket) {
    let text = '';
    let isData = false;
    socket.on('error', () => {}).write('220 stub\r\n');
    socket.on('data', (chunk) => {
      if (!(text += chunk).endsWith(isData ? '\r\n.\r\n' : '\r\n')) return;
      if (isData) this.sent.set(randomUUID(), text);
      isData = !isData && /^data/i.test(text);
      socket.write(`${isData ? 354 : /^auth/i.test(text) ? 235 : /^quit/i.test(text) ? 221 : 250} ok\r\n`);
      text = '';
    });
  }

  // Requests to the shop

  /** @param {number} port @param {any} event */
  async post(port, event) {
    const request = { method: 'POST', path: this.config.webhook, headers: this.provider.sign(event.body), body: event.body };
    const { status } = await this.send(port, request);
    event.isAcknowledged ||= status >= 200 && status < 300;
  }

  /** Follows redirects within the shop, and notes what the buyer is told. @param {number} port @param {any} request @param {boolean} isPaying @returns {Promise<any>} */
  async visit(port, request, isPaying) {
    if (isPaying) this.last = request;
    const reply = await this.send(port, request);
    for (const [paid, signs] of isPaying ? [[true, this.config.paidAnswers], [false, this.config.notPaidAnswers]] : []) {
      const says = (/** @type {any} */ { status = reply.status, contains = '', location = '' }) =>
        reply.status && status === reply.status && reply.text.includes(contains) && reply.location.includes(location);
      if (this.fill(signs).some(says)) this.answers.push({ paid, wasCharged: this.provider.charges().length > 0 });
    }
    const isWithin = /^(\/|https?:\/\/(localhost|127\.0\.0\.1)\b)/.test(reply.location);
    return isWithin && request.follow !== false ? this.visit(port, { method: 'GET', path: reply.location }, isPaying) : reply;
  }

  /** @param {number} port @param {any} request */
  async send(port, { method, path: target, headers, json, form, body }) {
    const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
    const type = form ? 'application/x-www-form-urlencoded' : 'application/json';
    try {
      const response = await fetch(`http://localhost:${port}${target.replace(/^https?:\/\/[^/]*/, '')}`, {
        method,
        headers: { 'Content-Type': type, Cookie: cookie, ...headers },
        body: body ?? (form ? new URLSearchParams(form) : JSON.stringify(json)),
        redirect: 'manual',
      });
      const reply = { status: response.status, text: await response.text(), headers: response.headers };
      for (const line of response.headers.getSetCookie()) this.cookies.set(line.split('=')[0], /=([^;]*)/.exec(line)?.[1]);
      if (!this.isDeaf) return { ...reply, location: response.headers.get('location') ?? '' };
    } catch {
      // The connection closed unanswered.
    }
    return { status: 0, text: '', location: '' };
  }

  /** @param {any} reply @param {any} from */
  read(reply, { json, regex, header, cookie }) {
    if (json) return json.reduce((/** @type {any} */ value, /** @type {string} */ key) => value?.[key], JSON.parse(reply.text));
    if (regex) return new RegExp(regex).exec(`${reply.text} ${reply.location}`)?.slice(0, 2).at(-1);
    return header ? reply.headers.get(header) : decodeURIComponent(this.cookies.get(cookie));
  }

  /** Puts values in place of {names}. @param {any} template @returns {any} */
  fill(template, values = this.values) {
    if (typeof template === 'string') {
      const whole = /^\{([\w.]+)\}$/.exec(template);
      return (whole && values[whole[1]]) ?? template.replace(/\{([\w.]+)\}/g, (text, name) => values[name] ?? text);
    }
    if (Array.isArray(template)) return template.map((item) => this.fill(item, values));
    if (!template || typeof template !== 'object') return template;
    return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, this.fill(value, values)]));
  }
}

module.exports = { Shop };
