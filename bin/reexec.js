/** Restarts the command on another Node. Node 20 has no `exec`, so a child process takes this one's place. */
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { constants } = require('node:os');

/**
 * Runs another Node with this process's stdio, forwards signals to it, and exits as it exits.
 * @param {string} node
 * @param {string[]} args
 * @returns {Promise<never>}
 */
async function reexec(node, args) {
  // Ctrl-C must reach the child exactly once. On a terminal, the child stays in this process group so that it can
  // prompt, and the terminal signals it directly. Otherwise it has its own group, and gets signals only from this
  // process.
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

/** Called in the child. A launcher that gets SIGKILL cannot forward it, but its IPC channel closes. */
function exitWithLauncher() {
  const end = () => process.kill(process.pid, 'SIGTERM');
  if (!process.send) return;
  if (!process.connected) end();
  process.once('disconnect', end).channel?.unref();
}

module.exports = { reexec, exitWithLauncher };
