// For `record`: answers one path with the routes that Express or Next.js would take a POST at.
'use strict';

const fs = require('node:fs');
const http = require('node:http');
const Module = require('node:module');
const { wrap } = require('./wrap');

const NEXT_MANIFESTS = ['.next/app-path-routes-manifest.json', '.next/server/pages-manifest.json'];

/** @type {WeakMap<object, unknown>} a layer forgets the path that it was made for */
const paths = new WeakMap();

/**
 * @param {any} router
 * @returns {string[]}
 */
function underRouter(router) {
  return [...(router?.stack ?? [])].flatMap((layer) => {
    const own = [paths.get(layer)].flat().filter((path) => typeof path === 'string');
    const methods = layer.route?.methods;
    if (methods) return methods.post || methods._all ? own : [];
    if (!layer.handle?.stack) return own; // a handler may be mounted like middleware
    return own.flatMap((path) => underRouter(layer.handle).map((inner) => `${path}/${inner}`));
  });
}

/** @param {any} app */
function ofExpress(app) {
  const router = app._router ?? (app.handle && app.router);
  return underRouter(router).map((path) => path.replace(/\/+/g, '/').replace(/(?<=.)\/$/, ''));
}

function ofNext() {
  const [app, pages] = NEXT_MANIFESTS.map((file) => (fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : {}));
  const handlers = Object.keys(app).filter((name) => name.endsWith('/route')).map((name) => app[name]);
  return [...handlers, ...Object.keys(pages).filter((path) => path.startsWith('/api/'))];
}

/** @param {string} asked */
function install(asked) {
  wrap(Module.prototype, 'load', (load) => function (filename) {
    load.call(this, filename);
    if (!/\/(express\/lib\/router|router\/lib)\/layer\.js$/.test(filename)) return;
    this.exports = new Proxy(this.exports, {
      construct(Layer, args) {
        const layer = new Layer(...args);
        paths.set(layer, args[0]);
        return layer;
      },
    });
  });
  wrap(http.Server.prototype, 'emit', (emit) => function (event, ...args) {
    if (event !== 'request' || args[0].url !== asked) return emit.call(this, event, ...args);
    return args[1].end(JSON.stringify([...this.listeners('request').flatMap(ofExpress), ...ofNext()]));
  });
}

module.exports = { install };
