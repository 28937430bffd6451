// Hosts a single function in place of a shop. Each connection is one call of it, and closing the connection kills it.
'use strict';

const fs = require('node:fs');
const net = require('node:net');
const readline = require('node:readline');
const vm = require('node:vm');
const { transform } = require('sucrase');
const { newContext, within } = require('../preload/context');
const { ownStack } = require('../preload/source');
const { furnish } = require('./inside');
const { Realm } = require('./realm');

const [port, file] = process.argv.slice(2);
const furnishing = new vm.Script(`'use strict'; (${furnish})`);
/** @type {vm.Script | undefined} */
let solution;

/** Sucrase keeps every line where it was, so steps need no source map. */
function compiled() {
  const { code } = transform(fs.readFileSync(file, 'utf8'), { transforms: ['typescript', 'imports'], disableESTransforms: true });
  return new vm.Script(`(async function (exports, require, module) {${code}\n})`, { filename: file });
}

/**
 * @param {{ function: string, given: unknown[], seed: number }} call
 * @param {Realm} realm
 * @param {ReturnType<typeof furnish>} inside
 * @returns {Promise<object>} the last line to send
 */
async function run(call, realm, inside) {
  let found;
  try {
    solution ??= compiled();
    found = await inside.load(realm.run(solution), call.function);
  } catch (error) {
    return { broken: inside.describe(error) };
  }
  try {
    return { answer: JSON.parse(await inside.call(found, JSON.stringify(call.given))) };
  } catch (error) {
    return { error: inside.describe(error) };
  }
}

/** @param {net.Socket} socket */
function serve(socket) {
  /** @type {ReturnType<typeof furnish> | undefined} */
  let inside;
  /** @type {Realm | undefined} */
  let realm;
  const send = (/** @type {object} */ message) => void (realm?.isAlive && socket.write(`${JSON.stringify(message)}\n`));
  const end = (/** @type {object} */ message) => {
    send(message);
    realm?.end();
  };
  socket.setNoDelay().on('close', () => realm?.end());
  readline.createInterface({ input: socket }).on('error', () => socket.destroy()).on('line', (line) => {
    if (inside) return void (realm?.isAlive && inside.hear(line));
    const call = JSON.parse(line);
    within(newContext(call.actor), () => {
      realm = new Realm((error) => end({ error: inside?.describe(error) }));
      const made = realm.run(furnishing)((/** @type {object} */ message) => send({ ...message, stack: ownStack() }), realm.require, call.seed);
      run(call, realm, (inside = made)).then(end);
    });
  });
}

// A promise that a solution dropped is its own affair.
process.on('unhandledRejection', () => {});
net.createServer(serve).listen(Number(port), '127.0.0.1');
