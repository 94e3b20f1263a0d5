/** Adds the Dockerfiles, the scripts and a version hash to the image's build context. */
import { createHash } from 'node:crypto';
import { copyFileSync, globSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const DOCKERFILES = ['Dockerfile', 'apt.Dockerfile'];

export function writeContainerContext(context: string): void {
  const runtime = join(context, 'runtime');
  for (const name of DOCKERFILES) copyFileSync(join('sandboxes/docker', name), join(context, name));
  for (const path of globSync('sandboxes/{docker,process}/**/*.{sh,py}'))
    copyFileSync(path, join(runtime, basename(path)));
  // Images are labelled with this hash, so that an image from another release is detected.
  const version = createHash('sha256');
  for (const name of DOCKERFILES) version.update(readFileSync(join(context, name)));
  for (const name of readdirSync(runtime).sort()) version.update(readFileSync(join(runtime, name)));
  writeFileSync(join(context, 'version'), version.digest('hex'));
}
