/** Adds the Dockerfile, the scripts and a version hash to the image's build context. */
import { createHash } from 'node:crypto';
import { copyFileSync, globSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

export function writeContainerContext(context: string): void {
  const runtime = join(context, 'runtime');
  copyFileSync('sandboxes/docker/Dockerfile', join(context, 'Dockerfile'));
  for (const path of globSync('sandboxes/{docker,process}/**/*.{sh,py}'))
    copyFileSync(path, join(runtime, basename(path)));
  // Images are labelled with this hash, so that an image from another release is detected.
  const version = createHash('sha256').update(readFileSync(join(context, 'Dockerfile')));
  for (const name of readdirSync(runtime).sort()) version.update(readFileSync(join(runtime, name)));
  writeFileSync(join(context, 'version'), version.digest('hex'));
}
