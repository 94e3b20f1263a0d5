/** Installs npm packages into `node_modules`. */
import { existsSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../../src/json.ts';
import type { InstallLists, Skipped, TaskResult } from '../../../src/packages/protocol.ts';
import { SKILL_DIR } from '../../../src/sandbox-paths.ts';
import { installSkipping, OUTPUT_DIR, run, showProgress } from './steps.ts';

const LOCK_PATH = `${OUTPUT_DIR}/package-lock.json`;
/** npm would run the `prepare` script of a git dependency in spite of `--ignore-scripts`. */
const NO_CODE = ['--ignore-scripts', '--git=false'];

function runNpm(command: 'install' | 'rebuild', args: string[]): void {
  // node-gyp would otherwise download Node's headers, which an install cannot reach.
  const nodeDir = join(realpathSync(process.execPath), '../..');
  const headers = existsSync(join(nodeDir, 'include/node')) && { npm_config_nodedir: nodeDir };
  // Nor can it reach a browser's download. A call uses the sandbox's Chromium instead.
  const env = { ...headers, PUPPETEER_SKIP_DOWNLOAD: '1', PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD: '1' };
  const flags = ['--omit=dev', '--loglevel=error', '--logs-max=0', '--prefer-offline', '--fetch-retry-mintimeout=1000'];
  run('npm', [command, `--userconfig=${SKILL_DIR}/npmrc`, ...flags, ...args], { env, cwd: OUTPUT_DIR });
}

function writeProject({ npm }: InstallLists): void {
  writeFileSync(`${OUTPUT_DIR}/package.json`, npm?.manifest ?? '{}');
  if (npm?.lock) writeFileSync(LOCK_PATH, npm.lock);
}

/** Resolves the packages without downloading them. */
export function needsScripts(lists: InstallLists): boolean {
  writeProject(lists);
  runNpm('install', ['--package-lock-only', ...NO_CODE, ...lists.inferred.npm]);
  return listFoldersWithScripts().length > 0;
}

/** Packages for other systems, such as fsevents, do not count. */
function listFoldersWithScripts(): string[] {
  const packages: Record<string, { hasInstallScript?: boolean; os?: string[] }> = parseJson(
    readFileSync(LOCK_PATH, 'utf8'),
  ).packages;
  const isForLinux = (os = ['linux']) => [os].flat().some((name) => name === 'linux' || name.startsWith('!'));
  return Object.entries(packages).flatMap(([folder, { hasInstallScript, os }]) =>
    hasInstallScript && isForLinux(os) ? folder : [],
  );
}

export function installNpm(lists: InstallLists, mayBuild: boolean): Skipped {
  showProgress(mayBuild ? 'Installing npm packages, with their install scripts' : 'Installing npm packages');
  writeProject(lists);
  return installSkipping(lists.inferred.npm, mayBuild, (added) =>
    runNpm('install', [...(mayBuild ? [] : NO_CODE), ...added]),
  );
}

/** Runs the install scripts one package at a time, because npm would stop at the first that fails. */
export function runNpmScripts(lists: InstallLists): TaskResult<'run-scripts'> {
  writeProject(lists);
  const toName = (folder: string) => folder.replace(/.*node_modules\//s, '');
  try {
    installSkipping(lists.inferred.npm, true, (added) => runNpm('install', [...NO_CODE, ...added]));
  } catch (error) {
    return { withScripts: [], skipped: [{ name: 'package.json', cause: (error as Error).message }] };
  }
  const folders = listFoldersWithScripts().filter((folder) => existsSync(join(OUTPUT_DIR, folder)));
  const skipped = folders.flatMap((folder) => {
    try {
      runNpm('rebuild', [`./${folder}`]);
      return [];
    } catch (error) {
      return { name: toName(folder), cause: (error as Error).message };
    }
  });
  return { withScripts: folders.map(toName), skipped };
}
