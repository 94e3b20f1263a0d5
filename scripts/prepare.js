/** A global install from a folder or a git URL builds the package without installing what the build needs. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/esbuild')) {
  const { _PACOTE_NO_PREPARE_: gitUrl, npm_config_global: global, npm_config_install_links: copies } = process.env;
  // npm would report success, and leave the command as a link into a temporary clone that it then deletes.
  if (gitUrl && global === 'true' && copies !== 'true') {
    console.error('skill-sandbox: to install globally from a git URL, add --install-links to the npm command.');
    process.exit(1);
  }
  const install = 'npm ci --prefix . --no-global --include=dev --ignore-scripts --no-audit --no-fund';
  process.exitCode = spawnSync(install, { shell: true, stdio: ['ignore', 2, 2] }).status ?? 1;
}
