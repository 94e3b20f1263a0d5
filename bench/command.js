/** A contender that is a whole command, timed from its start to the end of the last process that holds its output. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** @param {{ cwd: string, env: NodeJS.ProcessEnv }} place */
export function commandsIn(place) {
  /**
   * The two numbers become its last arguments.
   * @param {string} name
   * @param {[string, ...string[]]} words
   * @param {(stdout: string) => unknown} read
   * @returns {import('./race.js').Contender}
   */
  return (name, [file, ...args], read = JSON.parse) => ({
    name,
    start: () => ({
      async add({ a, b }) {
        const options = { ...place, timeout: 60_000 };
        const { stdout } = await promisify(execFile)(file, [...args, `${a}`, `${b}`], options).catch((error) => {
          throw new Error(`${error.message}${error.stdout}`);
        });
        return read(stdout);
      },
    }),
  });
}
