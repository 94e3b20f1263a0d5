/** Preloaded into the command line, this kills it just before the rename that `KILL_AT` counts to. */
const fs = require('node:fs');

// Saving the code cache is a rename too, after the command has done its work.
process.env.NODE_DISABLE_COMPILE_CACHE = '1';

const { renameSync } = fs;
let count = 0;
fs.renameSync = (...paths) => {
  if (++count === Number(process.env.KILL_AT)) process.kill(process.pid, 'SIGKILL');
  return renameSync(...paths);
};
