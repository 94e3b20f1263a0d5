/** Completes the image's build context, beside the agent that is already bundled into it. */
import { createHash } from 'node:crypto';
import { copyFileSync, globSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

export function writeContainerContext(context: string): void {
  const runtime = join(context, 'runtime');
  copyFileSync('sandboxes/docker/Dockerfile', join(context, 'Dockerfile'));
  // A skill can see the name of process 1, so the script keeps its released name in the image.
  copyFileSync('sandboxes/docker/init.sh', join(runtime, 'keeper.sh'));
  for (const path of globSync('sandboxes/process/**/*.{sh,py}')) copyFileSync(path, join(runtime, basename(path)));
  // An image is labelled with this, so that one from another release is known.
  const version = createHash('sha256').update(readFileSync(join(context, 'Dockerfile')));
  for (const name of readdirSync(runtime).sort()) version.update(readFileSync(join(runtime, name)));
  writeFileSync(join(context, 'version'), version.digest('hex'));
}
