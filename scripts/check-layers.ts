/** `npm run layers`: checks the repository in the current folder for imports that break the layer order or form a cycle. */
import { globSync, readFileSync } from 'node:fs';
import { findCycles, violations } from './layers.ts';

function readSource(file: string): string {
  const text = readFileSync(file, 'utf8');
  // The import lexer reads TypeScript, but not JSX. So it gets only the import statements of a component.
  return file.endsWith('.tsx') ? (text.match(/^import [^;]+;$/gm) ?? []).join('\n') : text;
}

const files = globSync('{src,sandboxes,console}/**/*.{ts,tsx,js}').sort();
const sources = new Map(files.map((file) => [file, readSource(file)]));
const problems = [...[...sources].flatMap(([file, source]) => violations(file, source)), ...findCycles(sources)];
for (const line of problems) console.error(line);
console.log(`Checked the imports of ${files.length} files: ${problems.length} problems.`);
process.exitCode = problems.length > 0 ? 1 : 0;
