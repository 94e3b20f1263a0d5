/**
 * Gives Node a start-up snapshot. conda-forge builds Node without one, so it compiles its built-in
 * modules at every start. A snapshot of an empty script holds them all, and nothing else.
 *
 * Run as a program, this file builds the snapshot of the Node that runs it.
 */
const { spawnSync } = require('node:child_process');
const { chmodSync, lstatSync, truncateSync } = require('node:fs');
const { devNull } = require('node:os');
const { join } = require('node:path');
const { openCodeCacheDir, writePrivateFile } = require('./cache.js');

/**
 * An empty file records a failure, so that not every command tries again.
 * @param {string} node
 * @param {string} path
 */
function build(node, path) {
  /** @param {string[]} args */
  const succeeds = (...args) =>
    spawnSync(node, ['--snapshot-blob', path, ...args, devNull], { env: {}, stdio: 'ignore' }).status === 0;
  if (!succeeds('--build-snapshot') || !succeeds()) truncateSync(path);
  // The file is also mounted in native sandboxes, which may have another user.
  chmodSync(path, 0o644);
}

/**
 * Returns undefined if there can be no snapshot. One that another user can have written is unusable.
 * @param {string} node A real path. Node refuses to start from the snapshot of another version.
 */
function locateSnapshot(node) {
  const dir = openCodeCacheDir();
  if (!dir) return undefined;
  try {
    const { ino, ctimeMs } = lstatSync(node);
    const path = join(dir, node, `${ino}-${ctimeMs}.snapshot`);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return { path, state: 'missing' };
    const isUsable = stats.uid === process.geteuid?.() && (stats.mode & 0o022) === 0 && stats.size > 0;
    return { path, state: isUsable ? 'usable' : 'unusable' };
  } catch {
    return undefined;
  }
}

/**
 * Returns the flags that start `node` from its snapshot, which is built on first use, or none if there can be none.
 * @param {string} node
 */
function snapshotFlags(node) {
  const before = locateSnapshot(node);
  if (before?.state === 'missing') writePrivateFile(before.path, (partial) => build(node, partial));
  const snapshot = locateSnapshot(node);
  return snapshot?.state === 'usable' ? ['--snapshot-blob', snapshot.path] : [];
}

if (require.main === module) snapshotFlags(process.execPath);

module.exports = { locateSnapshot, snapshotFlags };
