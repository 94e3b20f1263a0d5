/** Locates the user's cache directory, and reads and writes the compiled code in it. */
const fs = require('node:fs');
const { homedir } = require('node:os');
const { dirname, isAbsolute, join } = require('node:path');

/** @param {string | undefined} folder */
const ifAbsolute = (folder) => (folder && isAbsolute(folder) ? folder : undefined);

/** Its files get executed, so it is never a shared temporary directory, nor relative to the working directory. */
function cacheDir() {
  const chosen = ifAbsolute(process.env.XDG_CACHE_HOME) ?? ifAbsolute(process.env.LOCALAPPDATA);
  return join(chosen ?? join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache'), 'skill-sandbox');
}

/** Node's own variable moves this cache too. */
const codeCacheDir = () => join(ifAbsolute(process.env.NODE_COMPILE_CACHE) ?? cacheDir(), 'code');

/** @param {fs.Stats} stats */
const isPrivate = ({ uid, mode }) => uid === process.geteuid?.() && (mode & 0o077) === 0;

/** Returns the directory for this user's compiled code, or undefined if there is none that only this user can write. */
function openCodeCacheDir() {
  if (process.env.NODE_DISABLE_COMPILE_CACHE) return undefined;
  try {
    const dir = codeCacheDir();
    fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
    return isPrivate(fs.lstatSync(dir)) ? dir : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Returns undefined unless only this user can have written the file. Its directory may have been swapped since that was
 * checked.
 * @param {string} path
 */
function readPrivateFile(path) {
  let descriptor;
  try {
    descriptor = fs.openSync(path, fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    return isPrivate(fs.fstatSync(descriptor)) ? fs.readFileSync(descriptor) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/**
 * V8 does not verify what it loads, so the file is complete on disk before it gets its name. A failure only costs time.
 * @param {string} path
 * @param {(partial: string) => void} write Fills the file at that path. Not called if it cannot be created.
 */
function writePrivateFile(path, write) {
  const partial = `${path}.${process.pid}-${Date.now()}`;
  let descriptor;
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    descriptor = fs.openSync(partial, 'wx', 0o600);
    write(partial);
    fs.fsyncSync(descriptor);
    fs.renameSync(partial, path);
  } catch {
    if (descriptor !== undefined) fs.rmSync(partial, { force: true });
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

module.exports = { cacheDir, codeCacheDir, isPrivate, openCodeCacheDir, readPrivateFile, writePrivateFile };
