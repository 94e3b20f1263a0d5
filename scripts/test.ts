/**
 * Runs one suite of tests, or the files that are named:
 *   node scripts/test.ts [--suite=NAME] [--NODE-TEST-OPTION=VALUE]... [FILE]...
 */
import { globSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { reexec } from '../bin/reexec.js';
import { runAsOrdinaryUser } from './ordinary-user.ts';

/**
 * `containerTest` in test/support/engine.js ends a test's name with this tag, and so does `processTest` when there is an
 * engine. Such a test can be in any file.
 */
const CONTAINER_TAG = RegExp.escape('[container]');
const ALL_FILES = 'test/**/*.test.js';
/** Suites that are slow or need another program. `npm test` runs the files that none of them claims. */
const SEPARATE_SUITES: Record<string, string> = {
  browser: 'test/console/*.test.js',
  compat: 'test/{guest/differential,packages/*}.test.js',
  e2e: 'test/{{agent,cli,mcp,quality,review,skills}/*,docs/examples,server/{access,calls}}.test.js',
  fleet: 'test/fleet/*.test.js',
  fuzz: 'test/fuzz/*.test.js',
  install: 'test/install/routes.js',
  process: 'test/{native,process}/*.test.js',
  stress: 'test/{changes/{faults,property},server/{callers,load},state/{callers,crash,faults,full-disk}}.test.js',
};
/** The tests of confinement, where root and an ordinary user take different paths. The `user` suite repeats them. */
const USER_FILES = 'test/{backends,native/*,process/faults,isolate/{hostile,separation}}.test.js';

/** Whether a test file, or a file of tests that it includes with a bare `import`, defines a test for a container. */
function usesEngine(file: string): boolean {
  const text = readFileSync(file, 'utf8');
  const included = Array.from(text.matchAll(/^import '(\.\/.+)';$/gm), ([, path = '']) => join(dirname(file), path));
  return /containerTest|processTest|TEST_BY_BACKEND/.test(text) || included.some(usesEngine);
}

function selectTests(suite: string | undefined): string[] {
  if (suite === 'engine') return [`--test-name-pattern=${CONTAINER_TAG}`, ...globSync(ALL_FILES).filter(usesEngine)];
  const pattern = suite === 'user' ? USER_FILES : suite && SEPARATE_SUITES[suite];
  if (suite && !pattern) throw new Error(`There is no test suite named "${suite}".`);
  const files = pattern ? [pattern] : globSync(ALL_FILES, { exclude: Object.values(SEPARATE_SUITES) });
  return [`--test-skip-pattern=${CONTAINER_TAG}`, ...files];
}

const suite = process.argv.find((arg) => arg.startsWith('--suite='))?.slice('--suite='.length);
const args = process.argv.slice(2).filter((arg) => !arg.startsWith('--suite='));
const hasFiles = args.some((arg) => !arg.startsWith('-'));
// Tests spend much of their time waiting for a child process. The other suites load the machine by themselves.
const concurrency = availableParallelism() * (suite === undefined || suite === 'e2e' ? 2 : 1);
const nodeArgs = [
  '--test',
  '--test-reporter=spec',
  `--test-concurrency=${concurrency}`,
  ...args,
  ...(hasFiles ? [] : selectTests(suite)),
];
if (suite === 'user' && process.getuid?.() === 0) process.exitCode = runAsOrdinaryUser(nodeArgs);
else await reexec(process.execPath, nodeArgs);
