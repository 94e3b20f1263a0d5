/** Adds the Dockerfiles, the scripts and a version hash to the image's build context. */
import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, globSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const IMAGE_FILES = ['Dockerfile', 'apt.Dockerfile', 'resolv.conf'];
const PYTHON_MODULES = 'sandboxes/process/managers/python';
/** The names under which `managers.js` runs, by directory. They are files, because npm does not pack links. */
const MANAGERS = { bin: ['pip', 'pip3', 'uv', 'uvx', 'pipx', 'npm', 'npx'], 'bin-bun': ['bun', 'bunx'] };

function writePackageManagers(runtime: string): void {
  for (const [dir, names] of Object.entries(MANAGERS)) {
    mkdirSync(join(runtime, dir));
    for (const name of names) {
      writeFileSync(join(runtime, dir, name), "#!/usr/bin/env node\nrequire('../managers.js');\n");
      chmodSync(join(runtime, dir, name), 0o755);
    }
  }
}

export function writeContainerContext(context: string): void {
  const runtime = join(context, 'runtime');
  for (const name of IMAGE_FILES) copyFileSync(join('sandboxes/docker', name), join(context, name));
  mkdirSync(join(runtime, 'python'));
  for (const path of globSync('sandboxes/{docker,process}/**/*.{sh,py}'))
    copyFileSync(path, join(runtime, path.startsWith(PYTHON_MODULES) ? 'python' : '', basename(path)));
  writePackageManagers(runtime);
  renameSync(join(runtime, 'chmod.sh'), join(runtime, 'bin/chmod'));
  chmodSync(join(runtime, 'bin/chmod'), 0o755);
  // Images are labelled with this hash, so that an image from another release is detected.
  const version = createHash('sha256');
  for (const name of IMAGE_FILES) version.update(readFileSync(join(context, name)));
  for (const name of globSync(['*.*', '*/*'], { cwd: runtime }).sort())
    version.update(readFileSync(join(runtime, name)));
  writeFileSync(join(context, 'version'), version.digest('hex'));
}
