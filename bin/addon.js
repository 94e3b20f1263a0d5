/** Finds the native packages, and installs them if npm skipped them, as it does with --omit=optional or on an old Node. */
const { spawnSync } = require('node:child_process');
const { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { delimiter, dirname, join } = require('node:path');

const NATIVE_PACKAGES = ['isolated-vm', `@koromix/koffi-${process.platform}-${process.arch}`];

/** @param {string} folder */
const readPackageJson = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/**
 * Returns the directory that the host would load the package from. It avoids `require`, which would cache a failed
 * lookup.
 * @param {string} root
 * @param {string} name
 */
function findPackage(root, name) {
  const searched = createRequire(join(root, 'dist/index.js')).resolve.paths(name) ?? [];
  return searched.map((folder) => join(folder, name)).find((folder) => existsSync(join(folder, 'package.json')));
}

/**
 * @param {string} root
 * @param {string} name
 */
function findInstalledVersion(root, name) {
  const found = findPackage(root, name);
  return found && readPackageJson(found).version;
}

/**
 * Installs into a temporary directory and then renames it, so that no run sees a partial install.
 * @param {string} root
 * @param {string} name
 * @param {string} version
 */
function install(root, name, version) {
  const modules = join(root, 'node_modules');
  mkdirSync(dirname(join(modules, name)), { recursive: true });
  const staging = mkdtempSync(join(modules, '.addon-'));
  try {
    writeFileSync(join(staging, 'package.json'), JSON.stringify({ dependencies: { [name]: version } }));
    // Without scripts, nothing is compiled: that takes minutes, and a failure would repeat with every command.
    const command =
      'npm install --prefix . --no-global --install-strategy=nested --ignore-scripts --no-audit --no-fund';
    const { status } = spawnSync(command, {
      cwd: staging,
      shell: true,
      // npm would skip the package again on the older Node that may be first on the PATH.
      env: { ...process.env, PATH: dirname(process.execPath) + delimiter + process.env.PATH },
      stdio: ['ignore', 'ignore', 2],
    });
    if (status !== 0) throw new Error('npm failed');
    renameSync(join(staging, 'node_modules', name), join(modules, name));
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

/**
 * Installs the pinned version for the package in `root`. No other version is accepted, because an old isolated-vm has a
 * known sandbox escape. A failure is only printed, because commands that run no skill still work.
 * @param {string} root
 * @param {string} name
 */
function ensurePackage(root, name) {
  const version = readPackageJson(root).optionalDependencies[name];
  if (!version || findInstalledVersion(root, name) === version) return;
  const missing = `sandbox: ${name} ${version} is missing (npm skips it on a Node older than 24, or with --omit=optional)`;
  const remedy = 'Reinstall skill-sandbox on Node 24';
  if (process.env.SANDBOX_NO_DOWNLOAD === '1') {
    return console.error(`${missing}, and SANDBOX_NO_DOWNLOAD forbids fetching it. ${remedy}.`);
  }
  console.error(`${missing}. Installing it with npm, once, into ${join(root, 'node_modules')}`);
  try {
    install(root, name, version);
  } catch (error) {
    const anotherRunWon = findInstalledVersion(root, name) === version;
    if (anotherRunWon) return;
    const { message } = /** @type {Error} */ (error);
    console.error(`sandbox: could not install it: ${message}. ${remedy}, or run "sandbox doctor" as its owner.`);
  }
}

/** @param {string} root */
function ensureNativePackages(root) {
  for (const name of NATIVE_PACKAGES) ensurePackage(root, name);
}

module.exports = { ensureAddon: ensureNativePackages, findPackage };
