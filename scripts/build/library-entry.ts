/**
 * The text of `dist/index.js`. An old Node would fail on the library's syntax or imports before any of its code ran,
 * so the check has to be in a file that loads it afterwards. With `require` and no top-level await, CommonJS callers
 * can load it too.
 */
export const libraryEntry = (names: string[]): string => `import { createRequire } from 'node:module';

if (Number.parseInt(process.versions.node, 10) < 24) {
  throw new Error(
    'skill-sandbox needs Node 24 or later, and this is Node ' + process.versions.node + '. ' +
      'Run your program on Node 24 (https://nodejs.org/en/download), or use the "sandbox" command, which finds one.',
  );
}

export const { ${names.join(', ')} } = createRequire(import.meta.url)('./library.js');
`;
