/** The skills, inputs and policy that `write-archive.js` and `release.test.js` share. A change needs a new archive. */

/** What `write-archive.js` gave a release, and `release.test.js` gives this one. A change here needs a new archive. */
const skill = (name, code, manifest = '') => ({
  [name]: { 'skill.yaml': `name: ${name}\ndescription: A specimen.\n${manifest}`, 'index.js': code },
});
const ECHO = 'export default (input) => input';
const NOTES = `import fs from 'node:fs';
export default () => ['note', process.env.HOME + '/note'].map((path) => {
  fs.appendFileSync(path, 'x'.repeat(40));
  return fs.readFileSync(path, 'utf8');
});`;

export const SKILLS = {
  ...skill('mail', ECHO, 'tier: write'),
  ...skill('online', ECHO, 'permissions: {network: [api.example.test]}'),
  ...skill('notes', NOTES),
  ...skill('limited', ECHO),
  ...skill('off', ECHO),
  ...skill('broken', 'export default () => { throw new Error("down") }'),
  ...skill('slow', 'export default () => new Promise((resolve) => setTimeout(resolve, 60000))'),
};

/** These skills are used only to compare digests. A file that ends in `.sh` is executable. */
export const SPECIMENS = {
  varied: {
    'SKILL.md': '---\nname: varied\ndescription: Has files of many kinds.\n---\nRun `scripts/run.sh`.\r\n',
    'scripts/run.sh': '#!/bin/sh\necho hi\n',
    'scripts/lib/a.py': '\ufeffprint(1)\n',
    'assets/ünï 名.bin': Buffer.from([0, 255, 10, 13, 128]),
    'assets/empty': '',
    'B.txt': 'upper',
    'a.txt': 'lower',
    '.config/settings': 'hidden',
    '.env': 'LEFT=out',
    'node_modules/p/index.js': 'export default 1',
    '__pycache__/a.pyc': 'cache',
  },
};

export const INPUTS = Object.fromEntries(
  ['pending', 'approved', 'denied', 'spent'].map((to) => [to, { to, password: 'hunter2-hunter2', n: 1.5 }]),
);

export const POLICY = {
  network: { declared: 'ask' },
  home: 'kept',
  tasks: { workdir: 'shared', failures: 1 },
  limits: { timeout: '2min' },
  skills: [
    { match: 'limited', rate: '1/h' },
    { match: 'broken', breaker: { failures: 1, cooldown: '1h' } },
    { match: 'slow', concurrency: 1 },
  ],
};
