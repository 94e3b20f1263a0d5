/**
 * A host process that injects a fault into its Nth write to the project or to a change set's records. `node
 * faulty-host.js FAULT OPERATION TOP [N]` prints one JSON line for N, or for each N in turn. The operation `submodule`
 * is a call in a workspace that also changes its git directory, outside the project.
 */
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename, join } from 'node:path';
import { StatementSync } from 'node:sqlite';
import { PRELUDE, snapshot } from './support.js';

const [fault, operation, top, only] = process.argv.slice(2);
const { writeFileSync, appendFileSync, cpSync, existsSync, mkdirSync, rmSync, symlinkSync } = fs;
const [project, gitDir, state, filler] = ['project', 'project-git', 'state', 'filler'].map((name) => join(top, name));
let [countdown, hasStruck] = [Infinity, false];

/** Takes every free block, and then every free inode. */
function fillDisk() {
  mkdirSync(filler);
  const untilFull = (write) => {
    try {
      for (let n = 0; n < 10_000; n++) write(n);
    } catch {}
  };
  untilFull(() => appendFileSync(join(filler, 'blocks'), Buffer.alloc(2 ** 20)));
  untilFull((n) => writeFileSync(join(filler, String(n)), ''));
}

function step() {
  const isDue = --countdown === 0;
  hasStruck ||= isDue;
  if (isDue && fault === 'kill') process.kill(process.pid, 'SIGKILL');
  if (isDue && fault === 'fill') fillDisk();
  if ((isDue && fault === 'error') || (countdown <= 0 && fault === 'errors'))
    throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC', syscall: 'write' });
}

const isWatched = (arg) => String(arg).startsWith(project) || String(arg).startsWith(join(state, 'changes'));
for (const name of ['mkdir', 'writeFile', 'copyFile', 'chmod', 'symlink', 'rename', 'rm']) {
  const real = fs.promises[name];
  fs.promises[name] = async (...args) => {
    if (args.some(isWatched)) step();
    return real(...args);
  };
}
for (const name of ['mkdirSync', 'writeFileSync', 'chmodSync', 'symlinkSync', 'renameSync']) {
  const real = fs[name];
  fs[name] = (...args) => {
    // A pack is written through a descriptor.
    if (args.some(isWatched) || typeof args[0] === 'number') step();
    return real(...args);
  };
}
const { run } = StatementSync.prototype;
StatementSync.prototype.run = function (...args) {
  if (/change_set/.test(this.sourceSQL)) step();
  return run.apply(this, args);
};
syncBuiltinESMExports();
const { Runtime } = await import('../../src/runtime/runtime.ts');
const { openOneOff } = await import('./one-off.js');

// Every attempt has a new state folder, but all run their skill on one worker, whose start would be most of their cost.
const shared = only ? undefined : new Runtime({ state: join(top, 'shared-state') }, { isLongLived: true });
const open = () => openOneOff({ state, history: false }, shared?.services.runner);

const skill = join(top, 'skill.js');
writeFileSync(
  skill,
  `${PRELUDE} put('edit', 'x'.repeat(20_000)); fs.rmSync('gone', { recursive: true }); put('new/deep/a'); put('kept/b');
  fs.rmSync('swap'); put('swap/a'); fs.rmSync('link'); fs.symlinkSync('edit', 'link');
  if (fs.existsSync('.git')) for (const name of ['HEAD', 'refs/new/a']) put('../project-git/' + name);`,
);

const isSubmodule = operation === 'submodule';

function createProject() {
  for (const path of ['gone', 'kept']) mkdirSync(join(project, path), { recursive: true });
  for (const path of ['edit', 'gone/a', 'kept/a', 'swap']) writeFileSync(join(project, path), 'old');
  symlinkSync('swap', join(project, 'link'));
  if (!isSubmodule) return;
  for (const name of ['objects', 'refs']) mkdirSync(join(gitDir, name), { recursive: true });
  writeFileSync(join(gitDir, 'HEAD'), 'old');
  writeFileSync(join(gitDir, 'config'), '[core]\nworktree = ../project');
  writeFileSync(join(project, '.git'), 'gitdir: ../project-git');
}

function call(sandbox) {
  process.chdir(project);
  return sandbox.exec(skill, {
    backend: 'isolate',
    ...(isSubmodule ? { workspace: '.' } : { files: ['.'], outDir: '.' }),
  });
}

/** Leaves the project and the state as they are after the call. Only the first attempt in `top` makes that call. */
async function createAppliedSet() {
  const copyOf = (path) => join(top, 'applied', basename(path));
  const options = { recursive: true, verbatimSymlinks: true };
  if (existsSync(copyOf(state))) {
    for (const path of [project, state]) cpSync(copyOf(path), path, options);
    return;
  }
  createProject();
  const sandbox = open();
  await call(sandbox);
  await sandbox.close();
  for (const path of [project, state]) cpSync(path, copyOf(path), options);
}

async function attempt(n) {
  process.chdir(top);
  for (const path of [project, gitDir, state, filler]) rmSync(path, { recursive: true, force: true });
  if (operation === 'undo') await createAppliedSet();
  else createProject();

  let sandbox = open();
  const id = operation === 'undo' && (await sandbox.changes.list())[0].executionId;
  [countdown, hasStruck] = [n, false];
  const undo = () => sandbox.changes.undo(id).catch((error) => ({ error }));
  const { error } = await (id ? undo() : call(sandbox));
  countdown = Infinity;
  const atOnce = snapshot(project);

  rmSync(filler, { recursive: true, force: true });
  await sandbox.close();
  sandbox = open();
  const [set] = await sandbox.changes.list();
  const [recovered, git] = [snapshot(project), isSubmodule && snapshot(gitDir)];
  // A held set must still be complete, so applying it must work.
  if (set?.state === 'held') await sandbox.changes.apply(set.executionId);
  if (id && set.state === 'applied') await sandbox.changes.undo(id);
  await sandbox.close();
  const last = snapshot(project);
  console.log(JSON.stringify({ n, code: error?.code, state: set?.state, atOnce, recovered, git, last }));
}

// The other operations cover each step. A sample is enough to show that the second folder follows the first.
const stride = operation === 'submodule' ? 3 : 1;
if (only) await attempt(Number(only));
else for (let n = 1; n < 500 && (n === 1 || hasStruck); n += stride) await attempt(n);
await shared?.close();
