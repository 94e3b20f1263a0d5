/** Prints the positions of those stack frames that are in the program's own files. */
const PLACES = String.raw`function places(run: () => unknown): void {
  try { run(); } catch (error) { console.log((error as Error).stack!.match(/\b(main|lib)\.\w+:\d+:\d+/g)!.join(' ')); }
}`;
const tracing = (code, name = 'main.ts') => ({ [name]: `${code}\n${PLACES}` });

export default {
  'points past annotations on the same line': tracing(
    "const fail = <T,>(a: T, b?: Map<string, T[]>): never => { throw new Error('x'); }; places((): void => fail<number>(1 as number));",
  ),
  'points past declarations that vanish': tracing(
    `import type { Stats } from 'node:fs';
    interface A {
      a: Stats;
    } type B = A | undefined; declare const c: B; places(() => { const b = undefined as B; throw new Error(String(b)); });`,
  ),
  'points into and past an enum': tracing(
    `function fail(): number { throw new Error('x'); }
    enum Plain { A, B = 'b' } places(() => fail());
    Error.stackTraceLimit = 2;
    places(() => { enum Computed {
      A = 1,
      B = A + fail(),
    } });`,
  ),
  'points past parameter properties and fields': tracing(
    `function fail(): number { throw new Error('x'); }
    class Base { constructor(protected readonly a: number, public b: string = 'b') { if (a > 1) fail(); } }
    class Derived extends Base { private c: number = 1; constructor(private d: number) { super(d); fail(); } }
    abstract class Field { abstract e: string; static readonly make = (): number => fail(); }
    places(() => new Base(2)); places(() => new Derived(1)); places(() => Field.make());`,
  ),
  'points through several files, with CRLF and wide characters': {
    ...tracing(
      "import { fail, type Why } from './lib.mts';\r\nconst why: Why = 'é😀'; places(() => fail(why satisfies Why));",
      'main.mts',
    ),
    'lib.mts':
      "#!/usr/bin/env node\r\nexport type Why = string;\r\nexport function fail(why: Why): never { throw new Error('😀' + why); }",
  },
  'points into CommonJS': tracing(
    'const n: number = 1; places((): void => { throw new RangeError(`n` + n); });',
    'main.cts',
  ),
  'points at the first line of plain JavaScript': {
    'main.mjs': String.raw`import lib from './lib.cjs'; import.meta; await import('fs'); console.log([new Error(), lib].map((e) => /\w+\.\w+:\d+:\d+/.exec(e.stack)[0]));`,
    'lib.cjs': "import('fs'); module.exports = new Error();",
  },
  'runs enums, parameter properties and overloads': {
    'main.ts': `enum Color { Red, Green = 5, Blue, Name = 'name' }
      const enum Flag { A = 1 << 1, B = A | 1 }
      class Point { z?: number; declare w: number; constructor(public x: number, readonly y = 2) {} }
      function size(a: string): number;
      function size(a: unknown[]): number;
      function size(a: { length: number }) { return a.length; }
      console.log(Color, Flag.B, Object.keys(new Point(1)).sort(), size('ab'));`,
  },
  'gives TypeScript its own import.meta, and a dynamic import': {
    'main.ts':
      "const { where } = await import('./lib.ts') as { where: string }; console.log(import.meta.main, where); export {};",
    'lib.ts': 'export const where: string = import.meta.filename + import.meta.main;',
  },
  'requires TypeScript of either format': {
    'main.cts': "const a: number = require('./a.cts'); console.log(a, require('./b.mts').b, require.main === module);",
    'a.cts': 'module.exports = 1 as number;',
    'b.mts': 'export const b: number = 2;',
  },
};
