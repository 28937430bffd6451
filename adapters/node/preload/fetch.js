// Tags calls made with `fetch` or with the undici package, which both pass by `http`.
'use strict';

const channels = require('node:diagnostics_channel');
const { HEADER, here, within } = require('./context');
const { outgoingTag } = require('./http');
const { wrap } = require('./wrap');

function install() {
  if ('fetch' in globalThis) {
    // The request is made some ticks later, when the caller is no longer on the stack.
    wrap(globalThis, 'fetch', (fetch) => function (...args) {
      return within({ ...here(), isKnown: true }, () => fetch.apply(this, args));
    });
  }
  channels.subscribe('undici:request:create', (message) => {
    const { request } = /** @type {{ request: { origin: string, addHeader(name: string, value: string): void } }} */ (message);
    const origin = String(request.origin);
    request.addHeader(HEADER, outgoingTag(URL.canParse(origin) ? new URL(origin).hostname : ''));
  });
}

module.exports = { install };
