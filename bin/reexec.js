/** The nearest thing to `exec` that Node 20 has: a child that takes this process's place. */
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { constants } = require('node:os');

/**
 * Runs another Node with this process's stdio and signals, and ends as it ends.
 * @param {string} node
 * @param {string[]} args
 * @returns {Promise<never>}
 */
async function reexec(node, args) {
  // Ctrl-C must arrive once. On a terminal the child stays in our process group, to be able to prompt, and so gets it
  // from the terminal. Elsewhere it has a group of its own, and gets every signal from us alone.
  const sharesGroup = process.platform === 'win32' || [0, 1, 2].some((fd) => require('node:tty').isatty(fd));
  const child = spawn(node, args, { stdio: [0, 1, 2, 'ipc'], detached: !sharesGroup });
  process.on('SIGINT', () => sharesGroup || child.kill('SIGINT'));
  process.on('SIGTERM', () => child.kill('SIGTERM'));
  process.on('SIGHUP', () => child.kill('SIGHUP'));

  const [code, signal] = /** @type {[number, null] | [null, NodeJS.Signals]} */ (await once(child, 'exit'));
  if (signal === null) process.exit(code);
  process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(128 + constants.signals[signal]);
}

/** For the child. A launcher that is killed outright can pass nothing on, but its end of the channel closes. */
function exitWithLauncher() {
  const end = () => process.kill(process.pid, 'SIGTERM');
  if (!process.send) return;
  if (!process.connected) end();
  process.once('disconnect', end).channel?.unref();
}

module.exports = { reexec, exitWithLauncher };
