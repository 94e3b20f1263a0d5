/**
 * Gives the downloaded Node a start-up snapshot. conda-forge builds Node without one, so it compiles its built-in
 * modules at every start. A snapshot of an empty script holds them all, and nothing else.
 */
const { spawnSync } = require('node:child_process');
const { lstatSync, truncateSync } = require('node:fs');
const { devNull } = require('node:os');
const { join } = require('node:path');
const { isPrivate, openCodeCacheDir, writePrivateFile } = require('./cache.js');

/**
 * An empty file records a failure, so that not every command tries again.
 * @param {string} node
 * @param {string} path
 */
function build(node, path) {
  const args = ['--snapshot-blob', path, '--build-snapshot', devNull];
  if (spawnSync(node, args, { env: {}, stdio: 'ignore' }).status !== 0) truncateSync(path);
}

/**
 * Returns the flags that start `node` from its snapshot, which is built on first use, or none if there can be none.
 * @param {string} node The real path of a download. Node refuses to start from the snapshot of another version.
 */
function snapshotFlags(node) {
  const dir = openCodeCacheDir();
  if (!dir) return [];
  const { ino, ctimeMs } = lstatSync(node);
  const path = join(dir, node, `${ino}-${ctimeMs}.snapshot`);
  try {
    if (!lstatSync(path, { throwIfNoEntry: false })) writePrivateFile(path, (partial) => build(node, partial));
    const stats = lstatSync(path);
    return isPrivate(stats) && stats.size > 0 ? ['--snapshot-blob', path] : [];
  } catch {
    return [];
  }
}

module.exports = { snapshotFlags };
