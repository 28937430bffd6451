'use strict';

const fs = require('node:fs');
const path = require('node:path');

/**
 * Every file under a folder. Links are not followed.
 * @param {string} folder
 * @param {(name: string) => boolean} [enters]
 * @returns {Generator<string>}
 */
function* filesUnder(folder, enters = () => true) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isFile()) yield path.join(folder, entry.name);
    else if (entry.isDirectory() && enters(entry.name)) yield* filesUnder(path.join(folder, entry.name), enters);
  }
}

module.exports = { filesUnder };
