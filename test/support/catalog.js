/** Helpers that create skills folders and sandboxes for tests of the catalog. */
import { join } from 'node:path';
import { folder, openSandbox } from './sandbox.js';

export const ECHO = 'export default (input) => input';

/**
 * Returns a skill's files, for `folder`. Pass its code as a string, or its manifest as an object with `code` and
 * `files`.
 */
export function filesOf(skill, above = '') {
  const { code = ECHO, files = {}, ...manifest } = typeof skill === 'string' ? { code: skill } : skill;
  const all = { 'skill.yaml': JSON.stringify(manifest), 'index.js': code, ...files };
  return Object.fromEntries(Object.entries(all).map(([path, text]) => [above + path, text]));
}

/** A new skills folder, with a skill for each key. */
export const skillsFolder = (skills = {}) =>
  folder(Object.assign({}, ...Object.entries(skills).map(([name, skill]) => filesOf(skill, `${name}/`))));

/** Opens a sandbox with its own state folder. If `policy` is a function, it is called with the skills folder. */
export async function hosting(skills, { policy, ...options } = {}) {
  const [home, state] = [skillsFolder(skills), options.state ?? join(folder(), 'state')];
  const setup = { skills: [home], state, policy: typeof policy === 'function' ? policy(home) : policy, ...options };
  const sandbox = await openSandbox(setup);
  return {
    sandbox,
    home,
    state,
    another: (more) => openSandbox({ ...setup, ...more }),
    flags: ['--skills', home, '--state', state],
  };
}

/** Registers a function as a skill, and returns the array that collects the inputs of its calls. */
export function spy(sandbox, name, run = (input) => input, manifest = {}) {
  const runs = [];
  sandbox.catalog.register({ name, ...manifest, run: (input, ctx) => run(input, ctx, runs.push(input)) });
  return runs;
}

export const codeOf = ({ error }) => error?.code ?? 'success';
export const namesOf = (skills) => skills.map(({ name }) => name);
export const fail = (message = 'down') => Promise.reject(new Error(message));
/** For a registered function: waits until it is canceled. */
export const hang = (_input, { signal }) => new Promise((resolve) => signal.addEventListener('abort', resolve));
