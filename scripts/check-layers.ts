/** Checks the import rules between layers, in the repository that is the current folder. */
import { globSync, readFileSync } from 'node:fs';
import { violations } from './layers.ts';

const files = globSync('{src,sandboxes}/**/*.{ts,js}').map((file) => file.replaceAll('\\', '/'));
const found = files.sort().flatMap((file) => violations(file, readFileSync(file, 'utf8')));
for (const line of found) console.error(line);
console.log(`Checked the imports of ${files.length} files: ${found.length} against the rules.`);
process.exitCode = found.length > 0 ? 1 : 0;
