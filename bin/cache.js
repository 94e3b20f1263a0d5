const { homedir } = require('node:os');
const { isAbsolute, join } = require('node:path');

/**
 * The user's own cache folder. What is kept there gets executed, so it is never a shared temp folder, and never
 * relative to wherever the command happens to run.
 */
function cacheDir() {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const chosen = [XDG_CACHE_HOME, LOCALAPPDATA].find((folder) => folder && isAbsolute(folder));
  return join(chosen ?? join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache'), 'skill-sandbox');
}

module.exports = { cacheDir };
