// The adapter's host: the sandbox's first process, and the only one that speaks gRPC.
// It is apart from the shop so that gRPC's sockets and timers are not among those being controlled.
'use strict';

const grpc = require('@grpc/grpc-js');
const loader = require('@grpc/proto-loader');
const { Commands } = require('./commands');
const { Processes } = require('./processes');

/**
 * @typedef {object} Command
 * @property {import('./commands').Start} [start]
 * @property {object} [kill]
 * @property {{ process: number, timer: number }} [fire]
 */

const [engineSocket, protoFile] = process.argv.slice(2);
const definition = loader.loadSync(protoFile, { defaults: true });
const service = /** @type {grpc.ServiceDefinition} */ (definition['tillproof.adapter.v1.Engine']);
const Engine = grpc.makeClientConstructor(service, 'Engine');
const engine = new Engine(`unix://${engineSocket}`, grpc.credentials.createInsecure(), {
  'grpc.enable_retries': 0,
  'grpc.enable_channelz': 0,
});

const processes = new Processes();
const commands = new Commands(processes.address);
const talk = engine.Talk().on('data', obey).on('error', leave).on('end', leave);

function report() {
  talk.write({ timers: processes.timers(), exits: commands.exits });
}

function leave() {
  console.error('tillproof adapter: the engine has gone');
  process.exit(1);
}

/** @param {Command} command */
function obey(command) {
  if (command.start) commands.start(command.start);
  if (command.kill) commands.killAll();
  if (command.fire) processes.fire(command.fire.process, command.fire.timer);
  report();
}

processes.listen(report);
