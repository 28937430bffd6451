// Math.random gives the same numbers after each cold start, so that a timer with jitter fires where it did before.
// No two processes get the same ones, or they would mint the same "random" keys. `crypto` is left alone.
'use strict';

const { now } = require('./clock');

const DAY = 86_400_000;

function install() {
  const replica = Number(process.env.TILLPROOF_REPLICA?.slice(1));
  let [a, b, c, count] = [now() % DAY, process.pid, replica, 1];
  // Chris Doty-Humphrey's Small Fast Counting generator, in 32 bits.
  const next = () => {
    const result = (a + b + count++) | 0;
    [a, b, c] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + result) | 0];
    return result >>> 0;
  };
  for (let round = 0; round < 20; round++) next();
  Math.random = () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}

module.exports = { install };
