// Gives each incoming request its actor, and tags outgoing ones.
'use strict';

const http = require('node:http');
const https = require('node:https');
const { HEADER, background, current, encode, newContext, offspring, pin, tag, within } = require('./context');
const { wrap } = require('./wrap');

const LOCAL = /^(localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[?::1\]?)$/;

/**
 * A call to the shop itself is served under a name of its own, since it may run beside its caller.
 * @param {string} host
 */
function outgoingTag(host) {
  return encode(LOCAL.test(host) ? { ...tag(), actor: offspring('http') } : tag());
}

/**
 * Takes the tag off a request, so that the shop sees it as it would in production.
 * @param {http.IncomingMessage} request
 */
function claim(request) {
  const text = request.headers[HEADER];
  if (typeof text !== 'string') return background;
  delete request.headers[HEADER];
  delete request.headersDistinct[HEADER];
  const at = request.rawHeaders.findIndex((name, index) => index % 2 === 0 && name.toLowerCase() === HEADER);
  request.rawHeaders.splice(at, 2);
  try {
    const { actor, hurried } = JSON.parse(text);
    return newContext(String(actor), hurried === true);
  } catch {
    return background;
  }
}

function install() {
  for (const { prototype } of [http.Server, https.Server]) {
    wrap(prototype, 'emit', (emit) => function (event, ...args) {
      if (event !== 'request' && event !== 'checkContinue') return emit.call(this, event, ...args);
      const context = claim(args[0]);
      pin(args[0], context);
      pin(args[1], context);
      return within(context, () => emit.call(this, event, ...args));
    });
  }

  // Every client request passes here once, whichever function made it and whatever form its headers took.
  wrap(http.OutgoingMessage.prototype, '_storeHeader', (store) => function (firstLine, headers) {
    if (!(this instanceof http.ClientRequest)) return store.call(this, firstLine, headers);
    const context = current();
    pin(this, context);
    this.prependListener('response', (response) => pin(response, context));
    return store.call(this, `${firstLine}${HEADER}: ${outgoingTag(this.host)}\r\n`, headers);
  });
}

module.exports = { install, outgoingTag };
