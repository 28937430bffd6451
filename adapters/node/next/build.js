// Loaded into every Node process of a shop's `build`. It does nothing until Next.js reads its configuration.
'use strict';

const Module = require('node:module');
const path = require('node:path');
const { wrap } = require('../preload/wrap');
const fonts = require('./fonts');

const CONFIG = '/next/dist/server/config.js';

/**
 * Neither setting changes the code that is built.
 * @param {Record<string, unknown>} experimental
 */
function adjust(experimental) {
  experimental.serverSourceMaps = true;
  if (experimental.turbopackSourceMaps === false) experimental.turbopackSourceMaps = true;
  // Each build starts from a fresh copy, so this cache would only be written.
  if (experimental.turbopackFileSystemCacheForBuild) experimental.turbopackFileSystemCacheForBuild = false;
}

wrap(Module.prototype, 'load', (load) => function (filename) {
  load.call(this, filename);
  if (!filename.endsWith(CONFIG)) return;
  process.env.NEXT_TELEMETRY_DISABLED = '1';
  process.env.NEXT_FONT_GOOGLE_MOCKED_RESPONSES ??= fonts.writeResponses(path.resolve(filename, '../../..'));
  this.exports = { __esModule: true, ...this.exports };
  wrap(this.exports, 'default', (loadConfig) => async (...args) => {
    const config = await loadConfig(...args);
    if (config.experimental && !Object.isFrozen(config.experimental)) adjust(config.experimental);
    return config;
  });
});
