// Virtual time. The engine keeps it in a file, so that reading it takes no round trip.
'use strict';

const fs = require('node:fs');

// Code that spins until the clock moves would otherwise never end.
const READS_PER_MILLISECOND = 1000;

const { readSync } = fs;
const file = fs.openSync(String(process.env.TILLPROOF_CLOCK), 'r');
const buffer = Buffer.alloc(16);
let last = 0;
let reads = 0;

function now() {
  readSync(file, buffer, 0, buffer.length, 0);
  const shared = Number(buffer.toString('latin1'));
  if (shared > last) {
    last = shared;
    reads = 0;
  } else if (++reads % READS_PER_MILLISECOND === 0) {
    last += 1;
  }
  return last;
}

function install() {
  const RealDate = Date;
  RealDate.now = now;
  const VirtualDate = new Proxy(RealDate, {
    construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [now()], newTarget),
    apply: () => new RealDate(now()).toString(),
  });
  RealDate.prototype.constructor = VirtualDate;
  globalThis.Date = VirtualDate;

  // Never zero, which some caches take to mean "no time recorded".
  const origin = now() - 1;
  const elapsed = () => now() - origin;
  Object.defineProperty(performance, 'now', { value: elapsed, configurable: true, writable: true });
  Object.defineProperty(performance, 'timeOrigin', { value: origin, configurable: true });
  process.uptime = () => elapsed() / 1000;

  /** @returns {[number, number]} */
  const hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const since = elapsed() - seconds * 1e3 - nanoseconds / 1e6;
    return [Math.floor(since / 1e3), Math.round((since % 1e3) * 1e6)];
  };
  process.hrtime = Object.assign(hrtime, { bigint: () => BigInt(elapsed()) * 1_000_000n });
}

module.exports = { install, now };
