/** Fuzzes the worker's import scanner and module resolver. */
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import lacking from '../../dist/worker/unsupported-names.json' with { type: 'json' };
import { LoadError } from '../../sandboxes/isolate/worker/load-error.ts';
import { Resolver } from '../../sandboxes/isolate/worker/resolver.ts';
import { findImports } from '../../sandboxes/isolate/worker/scan/imports.ts';
import { onlyChecksAddresses } from '../../sandboxes/isolate/worker/scan/sockets.ts';
import { findUnsupportedUses } from '../../sandboxes/isolate/worker/scan/unsupported-uses.ts';
import { findScriptPathRead } from '../../sandboxes/main-guard.ts';
import { tokenize } from '../../src/javascript-tokens.ts';
import { JAVASCRIPT, TOKENS } from './code-samples.js';
import { among, asJson, listOf, mutated, reshaped, words } from './generators.js';
import { fuzz, fuzzText } from './support.js';

fuzzText(
  'the import scanner',
  'any text gives a list of imports',
  1500,
  { samples: [JAVASCRIPT], tokens: TOKENS },
  (text) => {
    const tokens = tokenize(text);
    const imports = findImports(tokens);
    for (const found of imports) {
      assert.ok(text.includes(found.specifier));
      assert.equal(typeof onlyChecksAddresses(tokens, found), 'boolean');
    }
    for (const use of findUnsupportedUses(tokens, imports, lacking, true)) assert.equal(typeof use, 'string');
    assert.ok(findScriptPathRead(text) < text.length);
    return imports.length > 0;
  },
);

const DECOYS = [
  ...[
    "// require('no')\n",
    "/* import 'no' */",
    `"require('no')";`,
    "`\\` require('no') \\${`;",
    "a = /require('no')[/'`]/;",
  ],
  ...[
    'a = b / c / d;',
    'a++ / 2;',
    "if (a) /'/.test(b);",
    'a.require("no");',
    `a = \`\${{ b: \`'\` }.b}\`;`,
    "'\\'';",
    '{ }',
  ],
];
const IMPORTS = ["require('yes');", "import 'yes';", 'import a, { b as c } from "yes";', `a = \`\${require('yes')}\`;`];

fuzz(
  'the import scanner, on valid code',
  'it finds each import, and nothing that looks like one',
  1500,
  listOf(among(...DECOYS, ...IMPORTS), 10),
  (statements) => {
    assert.deepEqual(
      findImports(tokenize(statements.join(' '))).map(({ specifier }) => specifier),
      statements.filter((one) => IMPORTS.includes(one)).map(() => 'yes'),
    );
    return statements.length > 0;
  },
);

const PACKAGE = {
  name: 'p',
  main: 'lib/a',
  exports: { '.': { import: './lib/a.js', default: ['bad', './lib/b.js'] }, './*': './lib/*.js', './no': null },
  imports: { '#a': './lib/a.js', '#b/*': { node: 'p/*' }, '#c': 'fs' },
};
const TARGETS = words(
  './ ./* ../../a.js ./../../a.js ./%2e%2e/a.js /skill/a.js file:///a file://[ #a #* p node:fs default require .',
);
const FILES = ['a.js', ...['package.json', 'lib/a.js', 'lib/b.js'].map((name) => `node_modules/p/${name}`)];

fuzz(
  'package maps',
  "a name leads to one of the skill's files or to a built-in module, or fails as in Node",
  2000,
  fc.tuple(
    asJson(reshaped([PACKAGE], TARGETS)),
    mutated(['p', 'p/a', '#a', '#b/a', '#c', './b', 'file:///skill/a.js'], TARGETS),
    among('import', 'require'),
  ),
  ([json, specifier, by]) => {
    let found;
    try {
      found = new Resolver(FILES, () => json).resolve(specifier, '/skill/node_modules/p/lib/a.js', by);
    } catch (error) {
      if (error instanceof LoadError || error.code === 'ERR_INVALID_URL') return;
      throw error;
    }
    assert.ok(found.startsWith('node:') || FILES.some((file) => found.startsWith(`/skill/${file}`)), found);
    return true;
  },
);
