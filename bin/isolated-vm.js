/** Finds isolated-vm's binary. Each one works only on the Node ABI and the platform that it was built for. */
const { existsSync, readFileSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { findPackage } = require('./addon.js');

const NODE_24_ABI = '137';
const PLATFORM = `${process.platform}-${process.arch}`;

/**
 * isolated-vm's own loader is not used, because it prefers a compiled binary even if that is for another Node.
 * @param {string} folder
 * @param {string} abi
 */
function findBinary(folder, abi) {
  const libc = process.platform !== 'linux' ? '' : existsSync('/etc/alpine-release') ? '.musl' : '.glibc';
  const prebuilt = join(folder, 'prebuilds', PLATFORM, `isolated-vm.abi${abi}${libc}.node`);
  if (existsSync(prebuilt)) return prebuilt;
  const compiled = join(folder, 'build/Release/isolated_vm.node');
  // An addon's entry point is named after the ABI that it was compiled for.
  return existsSync(compiled) && readFileSync(compiled).includes(`node_register_module_v${abi}\0`)
    ? compiled
    : undefined;
}

/** @type {import('../src/backends/isolate/addon.ts').LocateAddon} */
function locateAddon(abi = process.versions.modules) {
  const folder = findPackage(dirname(__dirname), 'isolated-vm');
  if (!folder) return { state: 'not-installed' };
  const path = findBinary(folder, abi);
  if (path) return { state: 'found', path };
  return { state: 'no-binary', folder, worksOnNode24: findBinary(folder, NODE_24_ABI) !== undefined };
}

module.exports = { locateAddon };
