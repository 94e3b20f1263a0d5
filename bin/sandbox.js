#!/usr/bin/env node
// The launcher and the command line are CommonJS: a process that never starts Node's loader of ES modules is up sooner.
const modules = require('node:module');
const { join } = require('node:path');
const { cacheDir } = require('./cache.js');
const { prepareHost } = require('./launch.js');

prepareHost().then(() => {
  modules.enableCompileCache(join(cacheDir(), 'compiled'));
  require(join(__dirname, '../dist/cli.cjs'));
});
