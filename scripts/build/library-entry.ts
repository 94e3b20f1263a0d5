/**
 * Generates `dist/index.js`, which checks the Node version before it loads the library. An old Node would otherwise
 * fail on the library's syntax or imports. It uses `require` and no top-level await, so CommonJS callers can load it
 * too.
 */
export const libraryEntry = (names: string[]): string => `import { createRequire } from 'node:module';

if (Number.parseInt(process.versions.node, 10) < 24) {
  throw new Error(
    'skill-sandbox needs Node 24 or later, and this is Node ' + process.versions.node + '. ' +
      'Run your program on Node 24 (https://nodejs.org/en/download), or use the "sandbox" command, which finds one.',
  );
}

export const { ${names.join(', ')} } = createRequire(import.meta.url)('./library.cjs');
`;
