// Finds the shop's own lines on the stack, through source maps where there are any.
'use strict';

const fs = require('node:fs');
const Module = require('node:module');
const { fileURLToPath, pathToFileURL } = require('node:url');
const bundles = require('./bundles');
const { wrap } = require('./wrap');

const { SourceMap, findSourceMap } = Module;
const FRAMES_READ = 60;
const FRAMES_KEPT = 8;
const ROOTS = (process.env.TILLPROOF_ROOTS ?? '').split(':').filter(Boolean);

/** @typedef {{ file: string, line: number }} Location */
/** @typedef {(line: number, column: number) => Location | undefined} Script finds the shop's line for a place in it */

/** @type {Map<string, Script | undefined>} */
const scripts = new Map();
/** @type {Map<string, string>} the code that was run for a TypeScript file, which is on no disk */
const compiled = new Map();

/** @param {Function} [below] */
function frames(limit = FRAMES_READ, below = frames) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = limit;
    Error.prepareStackTrace = (_, sites) => sites;
    const holder = { stack: /** @type {NodeJS.CallSite[]} */ ([]) };
    Error.captureStackTrace(holder, below);
    return holder.stack.filter((site) => !site.getFileName()?.startsWith(__dirname));
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/**
 * Innermost first.
 * @returns {Location[]}
 */
function ownStack(sites = frames()) {
  return sites.flatMap((site) => locate(site) ?? []).slice(0, FRAMES_KEPT);
}

/** The nearest caller outside Node itself, with the stack if that caller is the shop. */
function caller() {
  const sites = frames().filter((site) => !(site.getFileName() ?? 'node:').startsWith('node:'));
  if (!sites.length) return { site: 'node', stack: [] };
  const stack = locate(sites[0]) ? ownStack(sites) : [];
  return { site: `${sites[0].getFileName()}:${sites[0].getLineNumber()}`, stack };
}

/**
 * @param {NodeJS.CallSite} site
 * @returns {Location | undefined}
 */
function locate(site) {
  const url = site.getFileName();
  const line = site.getLineNumber();
  return url && line ? locateIn(url, line, site.getColumnNumber() ?? 1) : undefined;
}

/**
 * @param {string} url
 * @param {number} line
 * @param {number} column
 */
function locateIn(url, line, column) {
  if (!scripts.has(url)) scripts.set(url, readScript(url.startsWith('file:') ? fileURLToPath(url) : url));
  return scripts.get(url)?.(line, column);
}

/**
 * The file's name as a patch would give it, if it is the shop's own.
 * @param {string} file
 */
function ownName(file) {
  const root = ROOTS.find((folder) => file.startsWith(`${folder}/`));
  const name = root && file.slice(root.length + 1);
  return name && !name.split('/').includes('node_modules') && !isPrismas(file) ? name : undefined;
}

/**
 * `prisma-client-js` copies its runtime to wherever the schema's `output` says, which may be among the shop's files.
 * @param {string} file
 */
function isPrismas(file) {
  const folder = /^(.*)\/runtime\/[^/]+$/.exec(file)?.[1];
  return folder !== undefined && fs.existsSync(`${folder}/schema.prisma`);
}

/**
 * @param {string} file
 * @returns {Script | undefined}
 */
function readScript(file) {
  const name = ownName(file);
  if (!name) return undefined;
  if (bundles.isChunk(file)) return readChunk(bundles.asBuilt(file));
  const found = readMap(file) ?? mapOfLoader(file);
  return (line, column) => {
    const entry = found && entryAt(found.map, line, column);
    const source = entry && new URL(entry.source, found.base);
    if (!entry || source?.protocol !== 'file:') return { file: name, line };
    const original = ownName(fileURLToPath(source));
    return original ? { file: original, line: entry.line } : undefined;
  };
}

/**
 * A chunk's own lines would tell nobody anything.
 * @param {string} chunk
 * @returns {Script | undefined}
 */
function readChunk(chunk) {
  const map = readMap(chunk)?.map;
  /** @type {Map<string, string | undefined>} */
  const names = new Map();
  return map && ((line, column) => {
    const entry = entryAt(map, line, column);
    if (!entry) return undefined;
    if (!names.has(entry.source)) names.set(entry.source, ownName(bundles.fileOf(entry.source, chunk) ?? ''));
    const file = names.get(entry.source);
    return file ? { file, line: entry.line } : undefined;
  });
}

/**
 * @param {Module.SourceMap} map
 * @param {number} line
 * @param {number} column
 */
function entryAt(map, line, column) {
  const entry = map.findEntry(line - 1, column - 1);
  return 'originalSource' in entry && entry.originalSource ? { source: entry.originalSource, line: entry.originalLine + 1 } : undefined;
}

/** @param {string} file */
function readMap(file) {
  try {
    const link = [...(compiled.get(file) ?? fs.readFileSync(file, 'utf8')).matchAll(/^\/\/[#@] sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
    if (!link) return undefined;
    const inline = link.startsWith('data:');
    const url = inline ? pathToFileURL(file) : new URL(link, pathToFileURL(file));
    const text = inline ? Buffer.from(link.slice(link.indexOf(',') + 1), 'base64') : fs.readFileSync(url);
    const payload = JSON.parse(text.toString());
    const base = payload.sourceRoot ? new URL(payload.sourceRoot.replace(/\/?$/, '/'), url) : url;
    return { map: new SourceMap(payload), base };
  } catch {
    return undefined; // a missing or broken map leaves the lines as they run
  }
}

/**
 * A loader of ES modules, such as tsx's, compiles in another thread, and leaves its maps with Node.
 * @param {string} file
 */
function mapOfLoader(file) {
  const base = pathToFileURL(file);
  const map = findSourceMap(base.href);
  return map && { map, base };
}

function install() {
  wrap(Module.prototype, '_compile', (compile) => function (code, file, ...rest) {
    if (/\.[cm]?tsx?$/.test(file) && ownName(file)) compiled.set(file, code);
    return compile.call(this, code, file, ...rest);
  });
}

module.exports = { caller, frames, install, locateIn, ownStack };
