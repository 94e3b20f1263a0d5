#!/usr/bin/env node
// The launcher and the command line are CommonJS: a process that never starts Node's loader of ES modules is up sooner.
const { join } = require('node:path');
const { prepareHost } = require('./launch.js');

prepareHost({ fromSnapshot: true }).then(() => {
  const { loadBundle, saveCodeCachesLater } = require('./code-cache.js');
  const cli = /** @type {typeof import('../src/cli/main.ts')} */ (loadBundle(join(__dirname, '../dist/cli.cjs')));
  saveCodeCachesLater(cli.describeRun);
});
