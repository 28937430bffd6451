// Tells which of a patch's lines run, by a breakpoint on each that is taken away once it is hit.
'use strict';

const fs = require('node:fs');
const { Session } = require('node:inspector');
const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { locateIn } = require('./source');

/** @param {string} event @param {number} number */
function tell(event, number) {
  fs.appendFileSync(String(process.env.TILLPROOF_LINES_TOLD), `${event} ${number}\n`);
}

/** @param {string} asked */
function install(asked) {
  /** @type {Record<string, Record<number, number>>} */
  const files = JSON.parse(fs.readFileSync(asked, 'utf8'));
  /** @type {Map<string, number>} */
  const breakpoints = new Map();
  const session = new Session();
  session.connect();

  /** On its own thread, a session answers at once. @param {string} method @param {object} [parameters] @returns {any} */
  function ask(method, parameters) {
    let answer;
    session.post(method, parameters, (_, result) => (answer = result));
    return answer;
  }

  /** They are listed a thousand at a time. @param {string} scriptId */
  function* placesIn(scriptId) {
    for (let start = { scriptId, lineNumber: 0, columnNumber: 0 }; ; ) {
      const places = ask('Debugger.getPossibleBreakpoints', { start })?.locations ?? [];
      if (!places.length) return;
      yield* places;
      start = { scriptId, lineNumber: places.at(-1).lineNumber, columnNumber: places.at(-1).columnNumber + 1 };
      if (places.length < 1000) return;
    }
  }

  /** @param {string} scriptId @param {string} url @param {string} script @param {string} file */
  function watch(scriptId, url, script, file) {
    let isLoaded = false;
    for (const { type, ...location } of placesIn(scriptId)) {
      const own = { file: script.slice(1), line: location.lineNumber + 1 };
      const place = script === file && /\.[cm]?js$/.test(file) ? own : locateIn(url, own.line, location.columnNumber + 1);
      if (!place || !file.endsWith(`/${place.file}`)) continue;
      isLoaded = true;
      const number = files[file][place.line];
      // The end of a function is a place too, and one that an earlier `return` passes over.
      if (number === undefined || type === 'return') continue;
      if (![...breakpoints.values()].includes(number)) tell('can', number);
      breakpoints.set(ask('Debugger.setBreakpoint', { location })?.breakpointId, number);
    }
    if (isLoaded) tell('loaded', Object.values(files[file])[0]);
  }

  session.on('Debugger.scriptParsed', ({ params: { scriptId, url } }) => {
    const script = url.startsWith('file:') ? fileURLToPath(url) : url;
    const sources = Object.keys(files).filter((file) => path.parse(file).name === path.parse(script).name);
    for (const file of sources) watch(scriptId, url, script, file);
  });
  session.on('Debugger.paused', ({ params: { hitBreakpoints = [] } }) => {
    const hit = new Set(hitBreakpoints.map((id) => breakpoints.get(id)));
    for (const number of hit) if (number !== undefined) tell('ran', number);
    for (const [breakpointId, number] of breakpoints) if (hit.has(number)) ask('Debugger.removeBreakpoint', { breakpointId });
    ask('Debugger.resume');
  });
  ask('Debugger.enable');
}

module.exports = { install };
