/** Builds the package when npm installs, links or packs it. */
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const SOURCE_DIRS = ['console', 'sandboxes', 'scripts', 'src'];
const CONFIG_FILES = ['package.json', 'package-lock.json', 'tsconfig.json', 'tsconfig.types.json'];

const { _PACOTE_NO_PREPARE_: gitUrl, npm_config_global: global } = process.env;

// To build a git URL, npm starts a second npm, which inherits --global and writes to the folder that the first is still
// filling. That can report success and leave files missing, or the command as a link into a deleted clone.
if (gitUrl && global === 'true') {
  console.error(
    'skill-sandbox: to install globally from a git URL, run `npm pack --allow-git=all URL`, and install the file it makes.',
  );
  process.exit(1);
}

/** Directories count too, because removing a file changes only its directory's time. */
function isBuildCurrent() {
  if (!existsSync('dist/index.js')) return false;
  const builtAt = statSync('dist/index.js').mtimeMs;
  const below = SOURCE_DIRS.flatMap((dir) =>
    readdirSync(dir, { recursive: true, encoding: 'utf8' }).map((path) => join(dir, path)),
  );
  return [...CONFIG_FILES, ...SOURCE_DIRS, ...below].every((path) => lstatSync(path).ctimeMs < builtAt);
}

/** @param {string} command */
function run(command) {
  const { status } = spawnSync(command, { shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

// npm runs this script twice for a git URL, and again for every `npx sandbox` in a clone.
if (!isBuildCurrent()) {
  // A global install from a folder does not install what the build needs.
  if (!existsSync('node_modules/esbuild'))
    run('npm ci --prefix . --no-global --include=dev --ignore-scripts --no-audit --no-fund');
  run('npm run --silent build');
}
