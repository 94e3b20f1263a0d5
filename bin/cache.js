/** Locates the user's cache directory. */

const { homedir } = require('node:os');
const { isAbsolute, join } = require('node:path');

/** Its files get executed, so it is never a shared temporary directory, nor relative to the working directory. */
function cacheDir() {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const chosen = [XDG_CACHE_HOME, LOCALAPPDATA].find((folder) => folder && isAbsolute(folder));
  return join(chosen ?? join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache'), 'skill-sandbox');
}

module.exports = { cacheDir };
