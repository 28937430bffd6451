// The shop's Node processes. Each one's preload connects here, and sends its whole list of timers whenever it changes.
'use strict';

const net = require('node:net');

/** @param {string} line */
function parsed(line) {
  try {
    return /** @type {object[]} */ ([...JSON.parse(line)]);
  } catch {
    return [];
  }
}

class Processes {
  address = '/tmp/.tillproof-host';
  /** @type {Map<number, { socket: net.Socket, latest: string }>} */
  #connected = new Map();
  #count = 0;

  /** @param {() => void} ready */
  listen(ready) {
    net.createServer((socket) => this.#admit(socket)).listen(this.address, ready);
  }

  timers() {
    return [...this.#connected].flatMap(([process, { latest }]) => parsed(latest).map((timer) => ({ ...timer, process })));
  }

  /**
   * @param {number} process
   * @param {number} timer
   */
  fire(process, timer) {
    this.#connected.get(process)?.socket.write(`${timer}\n`);
  }

  /** @param {net.Socket} socket */
  #admit(socket) {
    const id = ++this.#count;
    const entry = { socket, latest: '[]' };
    this.#connected.set(id, entry);
    socket.on('close', () => this.#connected.delete(id));
    socket.on('error', () => socket.destroy());
    // Most lists are replaced before anyone asks, so they are not parsed here.
    let unfinished = '';
    socket.setEncoding('utf8').on('data', (text) => {
      const lines = `${unfinished}${text}`.split('\n');
      unfinished = lines.pop() ?? '';
      entry.latest = lines.pop() ?? entry.latest;
    });
  }
}

module.exports = { Processes };
