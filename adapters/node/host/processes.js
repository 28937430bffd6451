// The shop's Node processes. Each one's preload connects here, and sends its whole list of timers whenever it changes.
'use strict';

const net = require('node:net');
const readline = require('node:readline');

class Processes {
  address = '/tmp/.tillproof-host';
  /** @type {Map<number, { socket: net.Socket, timers: object[] }>} */
  #connected = new Map();
  #count = 0;

  /** @param {() => void} ready */
  listen(ready) {
    net.createServer((socket) => this.#admit(socket)).listen(this.address, ready);
  }

  timers() {
    return [...this.#connected].flatMap(([process, { timers }]) => timers.map((timer) => ({ ...timer, process })));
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
    const entry = { socket, timers: [] };
    this.#connected.set(id, entry);
    socket.on('close', () => this.#connected.delete(id));
    readline
      .createInterface({ input: socket })
      .on('error', () => socket.destroy())
      .on('line', (line) => {
        try {
          entry.timers = JSON.parse(line);
        } catch {
          socket.destroy(); // the process died in the middle of a line
        }
      });
  }
}

module.exports = { Processes };
