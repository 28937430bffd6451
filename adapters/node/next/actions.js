// Lists the server actions of every Next.js build under the current folder, into the file that it is given.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { filesUnder } = require('./files');

// Before 15.5 the manifest has no names. These find them in the browser's code, and in that of version 14's server.
const NAMINGS = [
  /createServerReference\)?\("([0-9a-f]{40,})",[^"()]*"([\w$]+)"\)/g,
  /["{,]([0-9a-f]{40,})"?:\(\)=>Promise\.resolve\(\)\.then\([^()]*\([^()]*\)\)\.then\(\w+=>\w+\.([\w$]+)\)/g,
];

/** @param {string} file */
function read(file) {
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : {};
}

/** @param {string} build */
function namesInCode(build) {
  const scripts = [...filesUnder(build, (name) => name !== 'cache' && name !== 'standalone')].filter((file) => file.endsWith('.js'));
  return new Map(scripts.flatMap((file) => {
    const code = fs.readFileSync(file, 'utf8');
    return NAMINGS.flatMap((naming) => [...code.matchAll(naming)].map(([, id, name]) => /** @type {const} */ ([id, name])));
  }));
}

/**
 * `app/(shop)/cart/page` is served at `/cart`.
 * @param {string} entry
 */
function routeOf(entry) {
  return `/${entry.split('/').slice(1, -1).filter((part) => !/^(\(.*\)|@.*)$/.test(part)).join('/')}`;
}

/** @param {string} build */
function actionsOf(build) {
  const { node, edge } = read(`${build}/server/server-reference-manifest.json`);
  const { basePath = '' } = read(`${build}/routes-manifest.json`);
  const slash = read(`${build}/required-server-files.json`).config?.trailingSlash ? '/' : '';
  /** @type {Map<string, string> | undefined} */
  let names;
  return Object.entries({ ...edge, ...node }).map(([id, entry]) => {
    const { exportedName, filename = '' } = { ...Object.values(entry.workers)[0], ...entry };
    return {
      id,
      name: exportedName ?? (names ??= namesInCode(build)).get(id) ?? '',
      file: filename,
      pages: Object.keys(entry.workers).map((page) => `${basePath}${routeOf(page)}`.replace(/\/?$/, slash) || '/'),
    };
  });
}

// A standalone server has a copy of the build, and `next dev` leaves manifests with other ids, but no BUILD_ID.
const files = [...filesUnder('.', (name) => !['node_modules', 'standalone'].includes(name))];
const builds = files.filter((file) => path.basename(file) === 'BUILD_ID').map((file) => path.dirname(file));
fs.writeFileSync(process.argv[2], JSON.stringify(builds.length ? builds.flatMap(actionsOf) : null));
