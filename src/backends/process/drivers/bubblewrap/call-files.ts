/**
 * The files that the host writes for one native sandbox: the skill, the files of `CALL_DIR`, and links to the host's
 * programs. They are kept in a temporary directory, at the paths that they have in the sandbox.
 */
import { chmodSync, existsSync, mkdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { timeSliced } from '../../../../concurrency.ts';
import { isWithin } from '../../../../paths.ts';
import { SKILL_DIR } from '../../../../sandbox-paths.ts';
import type { LoadedFile } from '../../driver.ts';
import { CALL_DIR } from '../../layout.ts';
import type { HostPrograms } from './host-programs.ts';
import type { Mount } from './policy-mounts.ts';
import { SYSTEM_PATH } from './system-paths.ts';

/** Its `bin` links to the host's programs. It is also a virtual environment for the host's Python. */
export const PROGRAMS_DIR = `${CALL_DIR}/host`;

export class CallFiles {
  readonly #root: string;
  readonly #dirs: Set<string>;

  constructor(root: string) {
    this.#root = root;
    this.#dirs = new Set([root]);
  }

  /** Returns the directory's path on the host. Modes ignore the umask, because the sandbox may have another user. */
  makeDir(path: string): string {
    const hostPath = join(this.#root, path, '.');
    if (this.#dirs.has(hostPath)) return hostPath;
    // A skill has a say in many of the paths.
    if (!isWithin(this.#root, hostPath)) throw new Error(`${path} is outside the sandbox's folder.`);
    this.makeDir(dirname(path));
    mkdirSync(hostPath);
    chmodSync(hostPath, 0o755);
    this.#dirs.add(hostPath);
    return hostPath;
  }

  /** Returns the file's path on the host. */
  write(path: string, bytes: Buffer | string, mode = 0o644): string {
    this.makeDir(dirname(path));
    const hostPath = join(this.#root, path);
    writeFileSync(hostPath, bytes, { flag: 'wx' });
    chmodSync(hostPath, mode);
    return hostPath;
  }

  makeMountPoint({ source, target }: Mount): string {
    return statSync(source).isDirectory() ? this.makeDir(target) : this.write(target, '');
  }

  async writeAll(files: Iterable<LoadedFile>, signal: AbortSignal): Promise<void> {
    for await (const file of timeSliced(files)) {
      signal.throwIfAborted();
      if ('target' in file) symlinkSync(file.target, join(this.makeDir(dirname(file.path)), basename(file.path)));
      else this.write(file.path, file.bytes, file.mode);
    }
  }

  linkPrograms({ links, python }: HostPrograms, programDirs: string[]): void {
    const bin = this.makeDir(`${PROGRAMS_DIR}/bin`);
    // Most programs are in /usr/bin, where the sandbox's PATH finds them without a link.
    const earlierDirs = [...programDirs, ...SYSTEM_PATH.slice(0, SYSTEM_PATH.indexOf('/usr/bin'))];
    const needsLink = ([name, target]: [string, string]) =>
      target !== `/usr/bin/${name}` ||
      /^(node|python3?)$/.test(name) ||
      earlierDirs.some((dir) => existsSync(`${dir}/${name}`));
    for (const [name, target] of links.entries().filter(needsLink)) symlinkSync(target, join(bin, name));
    if (!python) return;
    // The environment is there for this .pth file, which lets a script import modules from the top of its skill.
    this.write(`${PROGRAMS_DIR}/lib/python${python.version}/site-packages/skill-sandbox.pth`, `${SKILL_DIR}\n`);
    const settings = `home = ${dirname(python.executable)}\ninclude-system-site-packages = true\n`;
    this.write(`${PROGRAMS_DIR}/pyvenv.cfg`, settings);
  }
}
