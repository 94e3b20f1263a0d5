/** A workspace that a native sandbox sees through an overlay. What every backend does is in test/workspace/. */
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { swapIds } from '../../sandboxes/overlay/id-mapping.ts';
import { copyUpFolder } from '../../sandboxes/process/agent/overlay/copy-up.ts';
import { findMachineObstacle } from '../../src/backends/process/drivers/bubblewrap/overlay-support.ts';
import { explainForeignOwner } from '../../src/backends/process/failure/overlay.ts';
import { encodeWorkspace } from '../../src/backends/process/workspace-copy/send.ts';
import { Workspace } from '../../src/broker/workspace/workspace.ts';
import { findKoffi } from '../../src/koffi.ts';
import { snapshot } from '../changes/support.js';
import { descendants, isRunning, procFile } from '../support/processes.js';
import { cli, folder, ROOT, script, startCli, until } from '../support/sandbox.js';
import { linesOf, python, shell } from './support.js';

const isRoot = process.getuid() === 0;
const FILE_SYSTEM = 'stat -f -c %T .';
const manyFiles = (dir, count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`${dir}/${n}`, '']));
const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], { cwd, encoding: 'utf8' });

test('an overlay hides secrets under any path, keeps modes and times, and gives no privilege', async () => {
  const name = 'a,b:c \\d"';
  const workspace = join(folder({ [`${name}/sub/.env`]: 'CANARY', [`${name}/sub/a`]: 'a' }), name);
  const invalid = Buffer.concat([Buffer.from(`${workspace}/sub/`), Buffer.of(0xff)]);
  fs.mkdirSync(invalid);
  fs.writeFileSync(Buffer.concat([invalid, Buffer.from('/.env')]), 'CANARY');
  for (const dir of [workspace, join(workspace, 'sub')]) {
    fs.chmodSync(dir, 0o710);
    fs.utimesSync(dir, 1e9, 1e9);
  }
  const code = `${FILE_SYSTEM}; ls -A sub; stat -c '%a %Y %U' . sub; grep -rs CANARY . /run/overlay/writes-0
    grep ' - overlay ' /proc/self/mountinfo | tail -1 | grep -o nosuid,nodev; grep CapBnd /proc/self/status | cut -f2
    touch /run/overlay/writes-0/upper/a 2>&1 | grep -o Read-only`;
  const attributes = '710 1000000000 skill';
  const expected = ['overlayfs', 'a', attributes, attributes, 'nosuid,nodev', '0000000000000000', 'Read-only'];
  const result = await shell(code, { workspace });
  assert.deepEqual([linesOf(result), result.meta.files], [expected, []]);
});

test('a socket, a pipe or a hard link that the user adds during the call leads nowhere, and a new .env is hidden', async (t) => {
  const [workspace, outside] = [folder({ 'app/a': '' }), folder({ original: 'old' })];
  const code = `import os, socket, sys
print("ready", file=sys.stderr); sys.stdin.read()
try: socket.socket(socket.AF_UNIX).connect("socket")
except OSError as error: print(error.strerror)
try: os.open("pipe", os.O_WRONLY | os.O_NONBLOCK)
except OSError as error: print(error.strerror)
print(os.path.exists(".env"), os.listdir("app"))
open("link", "a").write("new")`;
  const args = ['exec', script(code, 'a.py'), '--backend', 'native', '--workspace', workspace, '--dry-run', '--raw'];
  const { child, done } = startCli(args, { stdin: null });
  await once(child.stderr, 'data');
  const server = createServer().listen(join(workspace, 'socket'));
  t.after(() => server.close());
  await once(server, 'listening');
  fs.chmodSync(join(workspace, 'socket'), 0o777);
  execFileSync('mkfifo', ['-m', '666', join(workspace, 'pipe')]);
  const reader = fs.openSync(join(workspace, 'pipe'), fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  t.after(() => fs.closeSync(reader));
  fs.linkSync(join(outside, 'original'), join(workspace, 'link'));
  for (const path of ['.env', 'app/.env.local']) fs.writeFileSync(join(workspace, path), 'CANARY');
  child.stdin.end();
  assert.match((await done).stdout, /^Connection refused\nNo such device or address\nFalse \['a'\]\n/);
  assert.equal(fs.readFileSync(join(outside, 'original'), 'utf8'), 'old');
});

test('a folder can be renamed by every means, with the same result as outside', async () => {
  const dirs = ['mv', 'os', 'node', 'at', 'left', 'right', 'full', 'onto', 'é/inner'];
  const files = Object.fromEntries(dirs.flatMap((dir) => [`${dir}/a`, `${dir}/deep/b`].map((path) => [path, path])));
  const [workspace, direct] = [folder(files), folder(files)];
  const renames = `import ctypes, errno, os, threading
os.chmod("os/deep", 0o500); os.utime("os/deep", (5, 5)); os.utime("os", (7, 7))
opened = open("os/a", "a")
thread = threading.Thread(target=os.rename, args=["os/", os.path.abspath("mv2/os")]); thread.start(); thread.join()
opened.write("+"); opened.close()
print([(oct(s.st_mode), s.st_mtime) for s in map(os.stat, ["mv2/os", "mv2/os/deep"])]); os.chmod("mv2/os/deep", 0o755)
os.rename("deep", "deeper", src_dir_fd=os.open("at", os.O_RDONLY), dst_dir_fd=os.open("é", os.O_RDONLY))
os.symlink("é", "link"); os.rename("link/inner", "inner"); os.rename("link", "link2")
print(ctypes.CDLL(None).renameat2(-100, b"left", -100, b"right", 2))
for target in ["onto", "full/deep/in", "onto/a", "none/x"]:
    try: os.rename("full", target)
    except OSError as error: print(errno.errorcode[error.errno])`;
  const code = `set -e; mv mv mv2; python3 -c '${renames}'; node -e 'fs.renameSync("node", "mv"); fs.mkdirSync("node")'; ls -A`;
  const expected = execFileSync('bash', ['-c', code], { cwd: direct, encoding: 'utf8' });
  assert.deepEqual(linesOf(await shell(code, { workspace })), expected.trim().split('\n'));
  assert.deepEqual(snapshot(workspace), snapshot(direct));
});

test("git mv and a commit copy no pack, so they fit in a disk that is smaller than the project's history", async () => {
  const workspace = folder({ 'src/deep/a': 'a', large: randomBytes(3e6) });
  for (const args of ['init -q', 'add .', 'commit -qm one', 'repack -adq']) git(workspace, ...args.split(' '));
  const code = 'git mv src lib && git commit -qm two && find /run/overlay/writes-0/upper -name "*.pack" | wc -l';
  assert.deepEqual(linesOf(await shell(code, { workspace, limits: { disk: '4MB' } })), ['0']);
  assert.equal(git(workspace, 'ls-tree', '-r', '--name-only', 'HEAD'), 'large\nlib/deep/a\n');
  assert.equal(git(workspace, 'status', '--short') + git(workspace, 'fsck', '--no-progress'), '');
});

test('a folder that is too large to rename stays whole, and the error names the way round', async () => {
  const workspace = folder({ 'big/a': 'a', 'big/deep/b': Buffer.alloc(2e6), ...manyFiles('many', 30) });
  const before = snapshot(workspace);
  const options = { workspace, limits: { disk: '1MB', files: 20 } };
  for (const [name, limit] of Object.entries({ big: 'disk', many: 'files' })) {
    const { error } = await python(`import os; os.rename("${name}", "other")`, options);
    assert.match(error.message, new RegExp(`The folder "${name}" was not renamed.*limits.${limit}`));
    assert.match(error.hint, /Rename the folder outside the sandbox. Or raise the limit/);
  }
  assert.deepEqual(snapshot(workspace), before);
});

test('a rename that fails half way loses nothing', async () => {
  const [EXDEV, ENOSPC] = [-18, -28];
  const project = folder({ 'dir/a': 'a', 'dir/deep/b': 'b', 'dir/deep/c': 'c', 'dir/z': 'z' });
  const before = snapshot(project);
  // Each of the seven renames fails in turn. As in an overlay, the project's own subfolder cannot be renamed.
  for (let failing = 0; failing < 7; failing++) {
    const lower = fs.statSync(join(project, 'dir/deep')).ino;
    let count = 0;
    const rename = (from, to) => {
      if (count <= failing && fs.statSync(from).ino === lower && !to.endsWith('/dir/deep')) return EXDEV;
      if (count++ === failing) return ENOSPC;
      fs.renameSync(from, to);
      return 0;
    };
    assert.throws(() => copyUpFolder(join(project, 'dir'), rename), { errno: ENOSPC }, String(failing));
    assert.deepEqual(snapshot(project), before);
  }
});

test('deletions do not count as files, and with the agent stopped the limits on an overlay still hold', async () => {
  const workspace = folder({ ...manyFiles('many', 100), large: Buffer.alloc(3e6) });
  const options = { workspace, dryRun: true, limits: { disk: '1MB', files: 5, timeout: '60s' } };
  assert.equal((await shell('rm many/*; touch {1..4}; sleep 0.3', options)).error, null);
  assert.equal((await shell('touch {1..3} /tmp/{1..3}', options)).error.details.limit, 'files');
  // The files are created only if the kernel has refused the copy.
  const code = 'kill -STOP $PPID; cp large c || touch {1..200} && sleep 60; kill -CONT $PPID';
  assert.equal((await shell(code, options)).error.details.limit, 'files');
});

test("no mount is in the host's namespace, and after kill -9 no process is left and the project is unchanged", async () => {
  const workspace = folder({ a: 'old' });
  const skill = script(`echo new > a; ${FILE_SYSTEM} >&2; sleep 60`, 'a.sh');
  const { child, done } = startCli(['exec', skill, '--backend', 'native', '--workspace', workspace, '--raw']);
  await once(child.stderr, 'data');
  const processes = descendants(child.pid);
  assert.ok(processes.some((pid) => procFile(pid, 'mountinfo').includes('lower/mask-0')));
  assert.doesNotMatch(procFile('self', 'mountinfo'), /skill-sandbox-.*\/overlay/);
  child.kill('SIGKILL');
  await done;
  await until(() => !processes.some(isRunning));
  assert.deepEqual(snapshot(workspace), { a: '644 old' });
});

test('a folder that was replaced after the host checked it is not mounted', () => {
  const base = folder({ 'real/a': '', 'other/a': '' });
  fs.symlinkSync('real', join(base, 'link'));
  const { dev, ino } = fs.statSync(join(base, 'real'));
  const mount = (name) => {
    const roots = [{ path: join(base, name), identity: `${dev}:${ino}` }];
    const plan = JSON.stringify({ koffi: findKoffi(), dir: folder(), roots, maxBytes: 1 });
    const command = ['-Urm', process.execPath, join(ROOT, 'dist/mount-overlay.cjs'), plan];
    return JSON.parse(spawnSync('unshare', command, { input: '[]' }).stdout).refusal;
  };
  const refusal = 'the folder was replaced as the call started';
  assert.deepEqual(['real', 'link', 'other'].map(mount), [undefined, refusal, refusal]);
});

test("root's sandbox has the rights of the project's owner, and no more", { skip: !isRoot }, async () => {
  const workspace = folder({ own: 'old', ...manyFiles('many', 5000), roots: 'CANARY' });
  execFileSync('chown', ['-R', '1234:1235', workspace]);
  fs.chownSync(join(workspace, 'roots'), 0, 0);
  for (const name of ['own', 'roots']) fs.chmodSync(join(workspace, name), 0o600);
  const code = `${FILE_SYSTEM}; stat -c %u:%g own; xargs < /proc/self/uid_map; cat roots; rm -f roots; echo new >> own`;
  const [type, owner, map, ...rest] = linesOf(await shell(code, { workspace }));
  assert.deepEqual([type, owner, map.split(' ')[0], rest], ['overlayfs', '1234:1235', '1234', []]);
  assert.deepEqual(
    [fs.readdirSync(workspace), fs.readFileSync(join(workspace, 'own'), 'utf8')],
    [['many', 'own'], 'oldnew\n'],
  );
  assert.equal(swapIds(0, 5), '0 5 1\n1 1 4\n5 0 1\n6 6 4294967289\n');
});

test("a small project with another owner's file is copied, so that the file can be changed", {
  skip: !isRoot,
}, async () => {
  const workspace = folder({ 'sub/theirs': 'old' });
  fs.chownSync(join(workspace, 'sub/theirs'), 1234, 1234);
  assert.deepEqual(linesOf(await shell(`${FILE_SYSTEM}; echo new > sub/theirs`, { workspace })), ['tmpfs']);
  assert.equal(fs.readFileSync(join(workspace, 'sub/theirs'), 'utf8'), 'new\n');
  assert.match(explainForeignOwner('touch: a: Value too large for defined data type').hint, /overlay: false/);
});

test('a file system that may ignore case, a mount inside the project and a strict Yama each rule an overlay out', () => {
  const [EXT4, VFAT, NFS, FUSE] = [0xef53, 0x4d44, 0x6969, 0x65735546];
  const find = (facts) =>
    findMachineObstacle(['/a b'], { mountInfo: '', ptraceScope: 1, fileSystemOf: () => EXT4, ...facts });
  const mountedAt = (path) => ({ mountInfo: `30 20 0:5 / ${path} rw - tmpfs tmpfs rw\n` });
  for (const facts of [{}, mountedAt('/a\\040b'), mountedAt('/a\\040bc/d')]) assert.equal(find(facts), undefined);
  assert.match(find(mountedAt('/a\\040b/c')), /mounted at "\/a b\/c"/);
  for (const type of [VFAT, NFS, FUSE]) assert.match(find({ fileSystemOf: () => type }), /letter case/);
  assert.match(find({ ptraceScope: 2 }), /ptrace_scope/);
});

test('doctor says that workspaces get an overlay', async () => {
  assert.match((await cli(['doctor'])).stdout, /^ok +overlay +.*through an overlay/m);
});

test('a copy that follows a refused overlay has no name that the scan read through a swapped link', async () => {
  const [dir, outside] = [folder({ 'sub/a': '', kept: '' }), folder({ 'CANARY/a': '' })];
  const workspace = new Workspace({ dir, cwd: dir, hide: [], show: [], named: [], privatePaths: [] });
  workspace.list(dir);
  fs.rmSync(join(dir, 'sub'), { recursive: true });
  fs.symlinkSync(outside, join(dir, 'sub'));
  await workspace.scan(new AbortController().signal);
  const sent = Buffer.concat([...encodeWorkspace(workspace)]);
  assert.deepEqual([sent.includes('kept'), sent.includes('CANARY')], [true, false]);
});
