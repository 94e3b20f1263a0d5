#!/usr/bin/env node
import module from 'node:module';
import { join } from 'node:path';
import { cacheFolder } from './cache.js';
import { prepareHost } from './launch.js';

await prepareHost();
module.enableCompileCache(join(cacheFolder(), 'compiled'));
await import(new URL(`../dist/${process.argv[2] === 'exec' ? 'exec' : 'cli'}.js`, import.meta.url).href);
