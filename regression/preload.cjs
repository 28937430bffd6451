// The stand-in loads this into the shop's processes. It sends their HTTPS calls to the stand-in, and fires their
// timers early when the test skips time.
const fs = require('node:fs');
const path = require('node:path');
const tls = require('node:tls');

const realConnect = tls.connect;

/** @param {any} options @param {() => void} [connected] */
function connect(options, connected) {
  if (options.socket) return realConnect(options, connected);
  const place = { host: '127.0.0.1', port: Number(process.env.STAND_IN_PORT), path: undefined };
  return realConnect({ ...options, ...place, servername: options.servername || options.host }, connected);
}

Object.assign(tls, { connect });

const file = String(process.env.STAND_IN_SKIPPED);
const readSkipped = () => 1000 * Number(fs.readFileSync(file, 'utf8'));
/** @type {Map<any, { delay: number, due: number, fire: () => void }>} */
const timers = new Map();
let skipped = readSkipped();

for (const name of /** @type {const} */ (['setTimeout', 'setInterval'])) {
  const real = globalThis[name];
  const watched = (/** @type {(...given: any[]) => void} */ work, delay = 0, /** @type {any[]} */ ...given) => {
    const timer = real(work, delay, ...given);
    const fire = () => {
      if (name === 'setTimeout') clearTimeout(timer);
      work.apply(timer, given);
    };
    if (delay >= 100) timers.set(timer, { delay, due: performance.now() + skipped + delay, fire });
    return timer;
  };
  Object.assign(globalThis, { [name]: Object.defineProperties(watched, Object.getOwnPropertyDescriptors(real)) });
}

fs.watch(path.dirname(file), { persistent: false }, () => {
  if (skipped === (skipped = readSkipped())) return;
  for (const [timer, entry] of [...timers]) {
    if (timer._destroyed) timers.delete(timer);
    else if (entry.due <= performance.now() + skipped) {
      entry.due = performance.now() + skipped + entry.delay;
      entry.fire();
    }
  }
});
