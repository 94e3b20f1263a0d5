/**
 * A base image that comes from no registry: a minimal Debian from the machine's own mirror, and the Node that runs this.
 * It must hold nothing more than `node:24-slim` does, or the tests would pass on packages that users do not have.
 */
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import {
  chmodSync,
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempDisposableSync,
  readFileSync,
  renameSync,
  symlinkSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { cacheDir } from '../../bin/cache.js';

const run = (program: string, ...args: string[]) =>
  execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], maxBuffer: 2 ** 26 });

function addNode(root: string): void {
  const [from, to] = [dirname(dirname(process.execPath)), join(root, 'usr/local')];
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  copyFileSync(process.execPath, join(to, 'bin/node'));
  for (const library of sharedObjects.filter((path) => path.startsWith(`${from}/bin/../lib/`)))
    copyFileSync(library, join(to, 'lib', basename(library)));
  cpSync(join(from, 'lib/node_modules/npm'), join(to, 'lib/node_modules/npm'), { recursive: true });
  for (const name of ['npm', 'npx']) symlinkSync(`../lib/node_modules/npm/bin/${name}-cli.js`, join(to, 'bin', name));
  // conda's OpenSSL looks for its settings where it was installed, which may be root's cache. It can do without them,
  // but Node ends at once if it is not allowed to look.
  chmodSync(join(root, 'root'), 0o755);
}

/** The path of its tar file, which is kept in the user's cache. */
export function baseArchive(): string {
  const source = run('apt-get', 'indextargets', '--format', '$(CODENAME) $(REPO_URI)', 'Label: Debian').split('\n')[0];
  const [release, mirror] = source?.split(' ') ?? [];
  if (!release || !mirror) throw new Error('apt knows no Debian mirror. Run `apt-get update`, on Debian.');
  const recipe = hash('sha256', `${release} ${process.version} ${readFileSync(import.meta.filename)}`);
  const archive = join(cacheDir(), `test-base-${recipe.slice(0, 12)}.tar`);
  if (existsSync(archive)) return archive;

  console.error(`Making a base image of Debian ${release}, once.`);
  mkdirSync(cacheDir(), { recursive: true });
  using work = mkdtempDisposableSync(join(cacheDir(), 'debootstrap-'));
  const root = join(work.path, 'root');
  run('debootstrap', '--variant=minbase', release, root, mirror);
  run('chroot', root, 'apt-get', 'clean');
  addNode(root);
  run('tar', '-C', root, '-cf', join(work.path, 'base.tar'), '.');
  renameSync(join(work.path, 'base.tar'), archive);
  return archive;
}
