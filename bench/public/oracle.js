/** Runs a skill's command directly, in a throwaway root with no network, and with the skill where the command expects it. */
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { writeFiles } from './cases.js';
import { HOME_DIR, normalise, readContent, SKILL_DIR, WORK_DIR } from './result.js';
import { filesIn, sha256 } from './skills.js';

const SYSTEM_DIRS = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc', '/var/lib/libreoffice'];

/**
 * Arguments for bubblewrap. Of the host, the command sees the system's folders read-only, and may write only to `root`.
 * @param {string} root
 */
export const confined = (root) => [
  ...['--unshare-all', '--unshare-user', '--uid', '65534', '--gid', '65534', '--new-session', '--die-with-parent'],
  ...['--bind', root, '/', '--proc', '/proc', '--dev', '/dev', '--dir', '/tmp', '--dir', HOME_DIR],
  ...SYSTEM_DIRS.flatMap((folder) => ['--ro-bind-try', folder, folder]),
  ...['--clearenv', '--setenv', 'HOME', HOME_DIR, '--setenv', 'LANG', 'C.UTF-8', '--setenv', 'PATH', '/usr/bin:/bin'],
];

/**
 * Which part of the skill goes where, so that the command's name for its script is right. For `scripts/a.py` that is
 * the whole skill in the working directory, and for `a.py` it is only `scripts`.
 * @param {import('./skills.js').Command} command
 */
function placement({ text, word, script }) {
  const [target, source] = [word.split('/'), script.split('/')];
  while (source.length > 0 && source.at(-1) === target.at(-1)) {
    source.pop();
    target.pop();
  }
  const [part, folder] = [source.join('/'), target.join('/')];
  const isVariable = /[${]/.test(folder);
  if (isVariable) return { text: text.replaceAll(folder, SKILL_DIR), part, folder: SKILL_DIR };
  return { text, part, folder: resolve(WORK_DIR, folder.replace(/^~/, HOME_DIR)) };
}

/**
 * @param {import('./trials.js').Trial} trial
 * @param {string} packages The folder of the packages that were installed for it.
 * @returns {import('./result.js').Result}
 */
export function runDirectly({ skill, testCase, command, inputs, env, server }, packages) {
  using root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  const { text, part, folder } = placement(command);
  mkdirSync(join(root.path, folder), { recursive: true });
  cpSync(join(skill.folder, part), join(root.path, folder), { recursive: true });
  chmodSync(join(root.path, folder, relative(part, command.script)), 0o755);
  cpSync(inputs, join(root.path, WORK_DIR), { recursive: true });
  writeFiles(join(root.path, 'srv'), server?.files ?? {});
  /** @param {string} file */
  const fingerprint = (file) => `${file} ${sha256(readFileSync(join(root.path, file)))}`;
  const before = new Set(filesIn(root.path).map(fingerprint));

  const node = dirname(process.execPath);
  const PATH = `${packages}/venv/bin:/node_modules/.bin:${node}:/usr/bin:/bin:${WORK_DIR}`;
  const args = [
    ...confined(root.path),
    ...['--ro-bind', packages, packages, '--ro-bind', `${packages}/node_modules`, '/node_modules'],
    ...[node, join(node, '../lib')].flatMap((dir) => ['--ro-bind-try', dir, dir]),
    ...['--chdir', WORK_DIR],
    ...Object.entries({ PATH, PYTHONDONTWRITEBYTECODE: '1', ...env }).flatMap((pair) => ['--setenv', ...pair]),
    ...['bash', '-c', `${server?.start ?? ''}\n${text}`],
  ];
  const options = /** @type {const} */ ({ input: testCase.stdin, encoding: 'utf8', timeout: 300_000 });
  const { status, stdout, stderr, error } = spawnSync('bwrap', args, options);
  if (error) throw error;

  // Outside the working directory, a file is an output only if the user is told of it. The others are caches.
  const told = `${text.replaceAll('~/', `${HOME_DIR}/`)}\n${stdout}`;
  const files = new Map();
  for (const file of filesIn(root.path).filter((one) => !before.has(fingerprint(one)))) {
    const isInside = `/${file}`.startsWith(`${WORK_DIR}/`);
    if (!isInside && !told.includes(`/${file}`)) continue;
    files.set(isInside ? relative(WORK_DIR, `/${file}`) : `/${file}`, readContent(join(root.path, file)));
  }
  return normalise({ exit: status, stdout, stderr, files }, folder, testCase.varies);
}
