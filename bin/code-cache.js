/**
 * Loads the command's bundles with V8's cached bytecode. Node's own compile cache is made before a module runs, so it
 * lacks every function that V8 compiles on its first call. This one is made after it has run.
 */
const { transcode } = require('node:buffer');
const { closeSync, fstatSync, openSync, readFileSync, writeFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');
const { openCodeCacheDir, readPrivateFile, writePrivateFile } = require('./cache.js');

const BUNDLE_PATH = /^\.\/.*\.cjs$/;
const SAVE_AFTER_MS = 5000;
const WRAPPER_START = Buffer.from('(function (module, exports, require, __filename, __dirname) {');
const WRAPPER_END = Buffer.from('\n})');
/** V8 rejects the cache of another build of Node, and of the same build with another snapshot. */
const NODE_BUILD = join(process.execPath, process.execArgv.includes('--snapshot-blob') ? 'snapshot' : 'plain');

/**
 * @typedef {object} Bundle
 * @property {{ exports: unknown }} module
 * @property {Script} script
 * @property {string} stamp Identifies Node's version and the file's contents. V8 only compares the length of the source.
 * @property {string[]} kinds The kinds of run whose functions the cache holds.
 */

/** @type {Map<string, Bundle>} */
const bundles = new Map();
const cacheDir = openCodeCacheDir();

/** @param {string} path */
function readSource(path) {
  const descriptor = openSync(path, 'r');
  try {
    // An install may keep a file's modification time, but nothing can keep its change time.
    const { ino, size, ctimeMs } = fstatSync(descriptor);
    const bytes = Buffer.concat([WRAPPER_START, readFileSync(descriptor), WRAPPER_END]);
    // For text that is not all ASCII, this is several times as fast as `toString`.
    const text = transcode(bytes, 'utf8', 'utf16le').toString('utf16le');
    return { text, stamp: `${process.version}-${ino}-${size}-${ctimeMs}` };
  } finally {
    closeSync(descriptor);
  }
}

/**
 * A cache file has one line with the stamp and the kinds, and then V8's data.
 * @param {string} path
 * @param {string} stamp
 */
function readCache(path, stamp) {
  const bytes = cacheDir && readPrivateFile(join(cacheDir, NODE_BUILD, path));
  if (!bytes) return {};
  const lineEnd = bytes.indexOf('\n');
  const [cachedStamp, ...kinds] = bytes.toString('utf8', 0, lineEnd).split(' ');
  return cachedStamp === stamp ? { kinds, cachedData: bytes.subarray(lineEnd + 1) } : {};
}

/**
 * Like `require`. The bundles that this one requires are cached too.
 * @param {string} path
 * @returns {unknown}
 */
function loadBundle(path) {
  const loaded = bundles.get(path);
  if (loaded) return loaded.module.exports;
  const { text, stamp } = readSource(path);
  const { kinds = [], cachedData } = readCache(path, stamp);
  const script = new Script(text, { filename: path, cachedData });
  const module = { exports: {} };
  bundles.set(path, { module, script, stamp, kinds: script.cachedDataRejected ? [] : kinds });

  const nodeRequire = createRequire(path);
  /** @param {string} id */
  const require = (id) => {
    // Node would read every property of `process` for its ES module form, and so open stdin and load more modules.
    if (id === 'process' || id === 'node:process') return process;
    return BUNDLE_PATH.test(id) ? loadBundle(join(dirname(path), id)) : nodeRequire(id);
  };
  script.runInThisContext()(module, module.exports, Object.assign(require, nodeRequire), path, dirname(path));
  return module.exports;
}

/**
 * Adds the functions that this run has compiled to each cache that has seen no run of its kind.
 * @param {string} kind One word. Runs of the same kind call mostly the same functions.
 */
function saveCodeCaches(kind) {
  if (!cacheDir) return;
  for (const [path, { script, stamp, kinds }] of bundles) {
    if (kinds.includes(kind)) continue;
    const line = `${[stamp, ...kinds, kind].join(' ')}\n`;
    writePrivateFile(join(cacheDir, NODE_BUILD, path), (partial) =>
      writeFileSync(partial, Buffer.concat([Buffer.from(line), script.createCachedData()])),
    );
  }
}

/**
 * Saves as the process exits or, in a long run, before V8 discards the bytecode that was only needed to start.
 * @param {() => string} describeRun
 */
function saveCodeCachesLater(describeRun) {
  /** @param {number} exitCode */
  const onExit = (exitCode) => saveCodeCaches(`${describeRun()}:${exitCode === 0 ? 'succeeded' : 'failed'}`);
  process.once('exit', onExit);
  setTimeout(() => {
    process.off('exit', onExit);
    saveCodeCaches(`${describeRun()}:running`);
  }, SAVE_AFTER_MS).unref();
}

module.exports = { loadBundle, saveCodeCachesLater };
