// Where the code in a Next.js build came from. Its chunks mix the shop's files with libraries and the bundler's own code.
'use strict';

const fs = require('node:fs');
const path = require('node:path');

const STANDALONE = /\/\.next\/standalone\/(?:.*\/)?\.next\//;
const SCHEME = /^(?:file:\/\/|webpack:\/\/.*?\/(?=\.\.?\/)|webpack:\/\/[^/]*\/|turbopack:\/\/\/?\[project\]\/)/;

/** @param {string} file */
function foldersAbove(file) {
  const folders = [];
  for (let folder = path.dirname(file); folder !== path.dirname(folder); folder = path.dirname(folder)) folders.push(folder);
  return folders;
}

/** @param {string} file */
function isChunk(file) {
  return file.includes('/.next/') || foldersAbove(file).some((folder) => fs.existsSync(`${folder}/BUILD_ID`));
}

/**
 * A standalone server runs copies of the chunks, and their maps are left behind.
 * @param {string} chunk
 */
function asBuilt(chunk) {
  const original = chunk.replace(STANDALONE, '/.next/');
  return fs.existsSync(original) ? original : chunk;
}

/**
 * A source is named from the map, the project or its workspace, according to the bundler and its version.
 * @param {string} source as the chunk's map names it
 * @param {string} chunk
 * @returns {string | undefined} nothing for what the bundler made up
 */
function fileOf(source, chunk) {
  const name = source.replace(SCHEME, '').replace(/\?.*/, '');
  const decoded = name.replace(/(%[0-9a-f]{2})+/gi, (escaped) => Buffer.from(escaped.replaceAll('%', ''), 'hex').toString());
  return foldersAbove(chunk)
    .flatMap((folder) => [path.resolve(folder, name), path.resolve(folder, decoded)])
    .find((file) => fs.existsSync(file) && fs.statSync(file).isFile() && !isChunk(file));
}

module.exports = { asBuilt, fileOf, isChunk };
