/** A global install from a folder builds the package without installing what the build needs. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const { _PACOTE_NO_PREPARE_: gitUrl, npm_config_global: global } = process.env;

// To build a git URL, npm starts a second npm, which inherits --global and writes to the folder that the first is still
// filling. That can report success and leave files missing, or the command as a link into a deleted clone.
if (gitUrl && global === 'true') {
  console.error(
    'skill-sandbox: to install globally from a git URL, run `npm pack URL`, and install the file it makes.',
  );
  process.exit(1);
}

if (!existsSync('node_modules/esbuild')) {
  const install = 'npm ci --prefix . --no-global --include=dev --ignore-scripts --no-audit --no-fund';
  process.exitCode = spawnSync(install, { shell: true, stdio: ['ignore', 2, 2] }).status ?? 1;
}
