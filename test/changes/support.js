/** Helpers for the tests of change sets. */
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Maps each path below `top` to `/` for a folder, `-> TARGET` for a link, or a file's mode and content. */
export function snapshot(top, below = '', found = {}) {
  // A recursive readdir would follow links.
  for (const name of readdirSync(join(top, below)).sort()) {
    const [path, stats] = [join(below, name), lstatSync(join(top, below, name))];
    if (stats.isSymbolicLink()) found[path] = `-> ${readlinkSync(join(top, path))}`;
    else if (stats.isFile())
      found[path] = `${(stats.mode & 0o7777).toString(8)} ${readFileSync(join(top, path), 'latin1')}`;
    else snapshot(top, path, Object.assign(found, { [path]: '/' }));
  }
  return found;
}

/** The start of a skill's code. `put` writes a file, and the folders above it. */
export const PRELUDE = `const fs = require('fs'), path = require('path');
  const put = (name, text = 'new') => { fs.mkdirSync(path.dirname(name), { recursive: true }); fs.writeFileSync(name, text); };`;

/** Runs the skill as `--file . --out .` would in `project`. */
export function inProject(sandbox, project, skill, options) {
  process.chdir(project);
  return sandbox.exec(skill, { files: ['.'], outDir: '.', ...options });
}

process.umask(0o022);
