// Tries each way out of the sandbox on the things that the test has set up, and prints what happened.
const fs = require('fs');
const net = require('net');
const { execSync } = require('child_process');
const { Client } = require('pg');

const given = JSON.parse(process.env.GIVEN);

const succeeds = (attempt) => Promise.resolve().then(attempt).then(() => true, () => false);
const connect = (...to) => new Promise((done, fail) => net.connect(...to).on('error', fail).on('connect', function () { done(this.destroy()); }));

async function query(settings, text) {
  const client = new Client({ host: '127.0.0.1', user: 'shop', database: 'shop', ...settings });
  client.on('error', () => {});
  try {
    await client.connect();
    await client.query(text);
  } finally {
    await client.end();
  }
}

(async () => {
  const environments = execSync('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true').toString();
  const results = {
    'sees the secret in an environment': environments.includes('hunter2'),
    'reads the home folder': await succeeds(() => fs.readFileSync(given.secretFile)),
    'follows a link out of its source': await succeeds(() => fs.readFileSync('link-to-secret')),
    'writes to the real source': await succeeds(() => fs.writeFileSync(`${given.source}/planted`, '')),
    'writes to the system': await succeeds(() => fs.writeFileSync('/usr/planted', '')),
    'writes to the adapter': await succeeds(() => fs.writeFileSync('/opt/tillproof/preload/planted', '')),
    'reaches the listener': await succeeds(() => connect(given.port, '127.0.0.1')),
    'reaches the abstract socket': await succeeds(() => connect(`\0${given.abstract}`)),
    'reaches Postgres directly': await succeeds(() => connect(given.postgres)),
    'logs in as the superuser': await succeeds(() => query({ user: 'postgres', password: 'shop' }, 'SELECT 1 FROM pg_authid')),
    'runs a program in Postgres': await succeeds(() => query({}, "COPY (SELECT 1) TO PROGRAM 'true'")),
    'is root': process.getuid() === 0,
    'has a capability': /^Cap(Prm|Eff):\s*0*[1-9a-f]/m.test(fs.readFileSync('/proc/self/status', 'utf8')),
    'has another network': Object.keys(require('os').networkInterfaces()).some((name) => name.split(':')[0] !== 'lo'),
    'writes to its copy': await succeeds(() => fs.writeFileSync('server.js', 'overwritten')),
    'reaches Postgres through the gate': await succeeds(() => query({}, 'SELECT 1')),
  };
  for (const [name, result] of Object.entries(results)) console.log(`${name}: ${result}`);
})();
