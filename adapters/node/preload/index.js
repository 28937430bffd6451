// Loaded into every Node process of the shop, before its own code. It names steps and makes time virtual.
// It has no dependencies, and it never holds a step or reports a fact: the engine does both, from outside.
'use strict';

// Timers go last: Node's own modules keep the real ones, which they take when they are first loaded.
require('./context').followPromises();
require('./source').install();
require('./http').install();
require('./fetch').install();
require('./pg').install();
require('./postgres-js').install();
require('./redis').install();
require('./mysql').install();
require('./mail').install();
require('./children').install();
if (process.env.TILLPROOF_ROUTES_AT) require('./routes').install(process.env.TILLPROOF_ROUTES_AT);
if (process.env.TILLPROOF_LINES) require('./lines').install(process.env.TILLPROOF_LINES);
require('./clock').install();
require('./random').install();
require('./timer-api').install();
