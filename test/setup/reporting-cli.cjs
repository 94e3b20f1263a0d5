// Stands in for dist/cli.cjs, and reports what the launcher gave it.
const { readFileSync } = require('node:fs');

const [command, ...args] = process.argv.slice(2);

exports.describeRun = () => command;

if (command === 'report')
  console.log(JSON.stringify({ pid: process.pid, node: process.versions.node, flags: process.execArgv, args }));
if (command === 'addon') console.log(require('isolated-vm/package.json').version);
if (command === 'die') process.kill(process.pid, 'SIGKILL');
if (command === 'echo') {
  process.stdout.write(readFileSync(0));
  console.error('to stderr');
  process.exitCode = 7;
}
if (command === 'wait') {
  const seen = [];
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      seen.push(signal);
      // Long enough for a second copy of the signal to show.
      setTimeout(() => {
        console.log(`saw ${seen}.`);
        process.exit(0);
      }, 200);
    });
  }
  console.log('ready');
  setTimeout(() => {}, 30_000);
}
