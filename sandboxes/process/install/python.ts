/** Installs Python packages on top of those that the sandbox has: modules in `python/site`, and scripts in `python/bin`. */
import * as fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { clean } from '@renovatebot/pep440';
import { PYTHON_PACKAGES_DIR } from '../../../src/backends/process/layout.ts';
import type { IndexSettings, InstallLists, Skipped } from '../../../src/packages/protocol.ts';
import { HOME_DIR } from '../../../src/sandbox-paths.ts';
import {
  describePython,
  listDistributions,
  type PythonDescription,
  readDistribution,
} from '../managers/python-environment.ts';
import { hasUv } from './probe.ts';
import { installSkipping, OUTPUT_DIR, run, showProgress, tryRun, UV } from './steps.ts';

const PREFIX = `${OUTPUT_DIR}/python`;
const SITE = `${PREFIX}/site`;
const UV_CACHE_DIR = '/tmp/uv-cache';

type Install = (lines: string[]) => void;

function writeList(name: string, lines: string[]): string {
  fs.writeFileSync(`/tmp/${name}.txt`, lines.join('\n'));
  return `/tmp/${name}.txt`;
}

/**
 * uv ignores packages outside its target. With an empty copy of each in `site`, it downloads only what is missing or has
 * to be upgraded. Returns their versions by name.
 */
function writePlaceholders(python: PythonDescription, site: string): Map<string, string> {
  const versions = new Map<string, string>();
  for (const [name, path] of listDistributions(python)) {
    const { version: written, requires, extras } = readDistribution(path);
    // uv refuses a whole directory if one version in it is invalid, as some of Debian's are.
    const version = clean(written);
    if (!version) continue;
    const folder = `${name.replaceAll('-', '_')}-${version}.dist-info`;
    const files = {
      METADATA: [
        ...['Metadata-Version: 2.1', `Name: ${name}`, `Version: ${version}`],
        ...extras.map((extra) => `Provides-Extra: ${extra}`),
        ...requires.map((line) => `Requires-Dist: ${line}`),
      ],
      PLACEHOLDER: [],
      RECORD: ['METADATA', 'PLACEHOLDER', 'RECORD'].map((file) => `${folder}/${file},,`),
    };
    fs.mkdirSync(join(site, folder));
    for (const [file, lines] of Object.entries(files))
      fs.writeFileSync(join(site, folder, file), `${lines.join('\n')}\n`);
    versions.set(name, version);
  }
  return versions;
}

/** `numpy` is the version of NumPy that the sandbox has. */
function createUvInstall({ indexes, findLinks, strategy }: IndexSettings, mayBuild: boolean, numpy?: string): Install {
  const flags = [
    ...['--no-config', '--no-python-downloads', '--quiet', '--python=python3', `--prefix=${PREFIX}`],
    // uv tries `--index-url` last.
    ...indexes.map((url, position) => `--${position < indexes.length - 1 ? 'extra-' : ''}index-url=${url}`),
    ...(indexes.length === 0 ? ['--no-index'] : []),
    ...findLinks.map((url) => `--find-links=${url}`),
    ...(strategy ? [`--index-strategy=${strategy}`] : []),
    ...(mayBuild ? [] : ['--no-build']),
  ];
  const env = { UV_CACHE_DIR, UV_CONCURRENT_DOWNLOADS: '8', UV_CONCURRENT_BUILDS: '2', UV_HTTP_TIMEOUT: '180' };
  const uv = (lines: string[], ...more: string[]) =>
    run(UV, ['pip', 'install', ...flags, ...more, '-r', writeList('requirements', lines)], { env });
  return (lines) => {
    // As in pip, a list with hashes must have them for every package that it brings in.
    const hashed = lines.filter((line) => line.includes(' --hash'));
    if (hashed.length > 0) uv(hashed, '--require-hashes');
    if (hashed.length === lines.length) return;
    // The sandbox's own compiled packages stop working under a new major version of NumPy, so that is the last resort.
    const sameNumpy = numpy ? [`numpy<${Number.parseInt(numpy, 10) + 1}`] : [];
    try {
      uv(lines, '-c', writeList('constraints', sameNumpy));
    } catch (error) {
      if (!numpy) throw error;
      uv(lines);
    }
  };
}

/** For a sandbox without uv, if the operator's index does not have it either. */
function createPipInstall({ indexes, findLinks }: IndexSettings, mayBuild: boolean): Install {
  const plainHosts = [...indexes, ...findLinks]
    .filter((url) => url.startsWith('http:'))
    .map((url) => new URL(url).host);
  const flags = [
    ...['--user', '--quiet', '--no-cache-dir', '--no-compile', '--no-warn-script-location'],
    ...indexes.map((url, position) => `--${position > 0 ? 'extra-' : ''}index-url=${url}`),
    ...(indexes.length === 0 ? ['--no-index'] : []),
    ...findLinks.map((url) => `--find-links=${url}`),
    ...plainHosts.map((host) => `--trusted-host=${host}`),
    ...(mayBuild ? [] : ['--only-binary=:all:']),
  ];
  const env = { PYTHONUSERBASE: PREFIX, PIP_CONFIG_FILE: '/dev/null' };
  return (lines) => run('python3', ['-m', 'pip', 'install', ...flags, '-r', writeList('requirements', lines)], { env });
}

/** A script then runs on whichever Python the command uses, such as that of a virtual environment. */
function relaxShebangs(dir: string): void {
  for (const entry of fs.existsSync(dir) ? fs.readdirSync(dir, { withFileTypes: true }) : []) {
    if (!entry.isFile()) continue;
    const text = fs.readFileSync(join(dir, entry.name), 'latin1');
    const relaxed = text.replace(/^#!\/\S*\/python[\d.]*\n/, '#!/usr/bin/env python3\n');
    if (relaxed !== text) fs.writeFileSync(join(dir, entry.name), relaxed, 'latin1');
  }
}

/** Packages are read-only in a call, so Python would otherwise compile them again each time. Failures do no harm. */
function compileSite(): void {
  showProgress('Compiling Python packages');
  const workers = String(Math.min(availableParallelism(), 4));
  const flags = ['-qq', '-j', workers, '-x', '/tests?/', '--invalidation-mode=unchecked-hash'];
  tryRun('python3', ['-I', '-m', 'compileall', ...flags, SITE]);
}

function createInstall(python: PythonDescription, settings: IndexSettings, mayBuild: boolean): Install {
  const standardSite = join(PREFIX, python.userSite);
  fs.mkdirSync(standardSite, { recursive: true });
  // Some distributions put compiled packages under lib64.
  fs.symlinkSync('lib', `${PREFIX}/lib64`);
  return hasUv()
    ? createUvInstall(settings, mayBuild, writePlaceholders(python, standardSite).get('numpy'))
    : createPipInstall(settings, mayBuild);
}

/** Even a declared package is skipped if it fails, so that the others are still built. */
export function runPythonBuilds({ pip, inferred }: InstallLists, settings: IndexSettings): Skipped {
  const install = createInstall(describePython('python3'), settings, true);
  return installSkipping([...pip, ...inferred.pip], true, (lines) => {
    if (lines.length > 0) install(lines);
  });
}

export function installPython(lists: InstallLists, settings: IndexSettings, mayBuild: boolean): Skipped {
  showProgress(`Installing Python packages${mayBuild ? ', building those that have no wheel' : ''}`);
  const python = describePython('python3');
  const { userSite, readsUserSite } = python;
  const standardSite = join(PREFIX, userSite);
  const install = createInstall(python, settings, mayBuild);
  const skipped = installSkipping(lists.inferred.pip, mayBuild, (added) => {
    if (lists.pip.length + added.length > 0) install([...lists.pip, ...added]);
  });

  fs.renameSync(standardSite, SITE);
  const placeholders = fs.globSync(`${SITE}/*.dist-info/PLACEHOLDER`).map(dirname);
  for (const path of [...placeholders, UV_CACHE_DIR]) fs.rmSync(path, { recursive: true, force: true });
  relaxShebangs(`${PREFIX}/bin`);
  // A call has PYTHONUSERBASE set to the prefix. Unlike PYTHONPATH, that activates .pth files, and commands leave it alone.
  const siteDirs = [PYTHON_PACKAGES_DIR, `${HOME_DIR}/.local/${userSite}`];
  const hook = `import site; ${siteDirs.map((dir) => `site.addsitedir(${JSON.stringify(dir)})`).join('; ')}\n`;
  fs.mkdirSync(standardSite);
  fs.writeFileSync(readsUserSite ? `${standardSite}/packages.pth` : `${SITE}/sitecustomize.py`, hook);
  compileSite();
  return skipped;
}
