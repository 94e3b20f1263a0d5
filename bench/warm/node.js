/** Plain Node, with no sandbox. Each call has a new process, which is up before the clock starts. */
import { fork } from 'node:child_process';
import { once } from 'node:events';

/**
 * @param {string} skill
 * @returns {import('../race.js').Runner}
 */
export function start(skill) {
  /** @type {import('node:child_process').ChildProcess} */
  let child;
  return {
    prepare() {
      child = fork(import.meta.filename, [skill]);
      return once(child, 'message');
    },
    async add(input) {
      child.send(input);
      return (await once(child, 'message'))[0];
    },
  };
}

if (import.meta.main) {
  const { default: skill } = await import(String(process.argv[2]));
  process.once('message', (input) => process.send?.(skill(input)));
  process.send?.('ready');
}
