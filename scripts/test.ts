/**
 * Runs one suite of tests, or the files that are named:
 *   node scripts/test.ts [--suite=NAME] [--NODE-TEST-OPTION=VALUE]... [FILE]...
 */
import { spawnSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { cacheDir } from '../bin/cache.js';
import { reexec } from '../bin/reexec.js';
import { requireBubblewrap } from '../src/backends/bubblewrap.ts';
import { runAsOrdinaryUser } from './ordinary-user.ts';

/**
 * `containerTest` in test/support/engine.js ends a test's name with this tag, and so does `processTest` when there is an
 * engine. Such a test can be in any file.
 */
const CONTAINER_TAG = RegExp.escape('[container]');
/** Without an engine, `processTest` uses this tag. */
const NATIVE_TAG = RegExp.escape('[native]');
const ALL_FILES = 'test/**/*.test.js';
/** Suites that are slow or need another program. `npm test` runs the files that none of them claims. */
const SEPARATE_SUITES: Record<string, string> = {
  browser: 'test/console/*.test.js',
  compat: 'test/{coding-agents/clients,guest/differential,packages/*}.test.js',
  e2e: 'test/{{agent,cli,mcp,quality,review,skills}/*,coding-agents/{install,launchers,lifecycle},docs/examples,server/{access,call-changes,calls}}.test.js',
  fleet: 'test/fleet/*.test.js',
  fuzz: 'test/fuzz/*.test.js',
  install: 'test/install/routes.js',
  process: 'test/{native,process}/*.test.js',
  stress: 'test/{changes/{faults,property},server/{callers,load},state/{callers,crash,faults,full-disk}}.test.js',
};
/** The tests of confinement, where root and an ordinary user take different paths. The `user` suite repeats them. */
const USER_FILES =
  'test/{backends,native/{confinement,limits,mounts,overlay},process/faults,workspace/workspace,isolate/{hostile,separation,zygote}}.test.js';

/** Tests of code that both drivers share. Each also runs natively, so the suite `engine-brief` does not repeat them. */
const SAME_ON_BOTH_DRIVERS = [
  'test/{function-end,changes/{git,property},fleet/inferred-packages,mcp/warm-up,runtime/*,values/*,workspace/git}.test.js',
  'test/process/{approvals,callers,calls,commands,inferred-packages,project-commands}.test.js',
  'test/{packages/*,review/{responses,runs}}.test.js',
];

/** Whether a test file, or a file of tests that it includes with a bare `import`, defines a tagged test. */
function hasTaggedTests(file: string): boolean {
  const text = readFileSync(file, 'utf8');
  const included = Array.from(text.matchAll(/^import '(\.\/.+)';$/gm), ([, path = '']) => join(dirname(file), path));
  return /containerTest|processTest|TEST_BY_BACKEND/.test(text) || included.some(hasTaggedTests);
}

const only = (tag: string, files: string[]) => [`--test-name-pattern=${tag}`, ...files.filter(hasTaggedTests)];

/** Returns the arguments for each run of Node's test runner. A pattern applies to all the files of a run. */
function selectTests(suite: string | undefined): string[][] {
  const coreFiles = globSync(ALL_FILES, { exclude: Object.values(SEPARATE_SUITES) });
  if (suite === undefined) return [[`--test-skip-pattern=${CONTAINER_TAG}|${NATIVE_TAG}`, ...coreFiles]];
  if (suite === 'engine') return [only(CONTAINER_TAG, globSync(ALL_FILES))];
  if (suite === 'engine-brief') return [only(CONTAINER_TAG, globSync(ALL_FILES, { exclude: SAME_ON_BOTH_DRIVERS }))];
  const pattern = suite === 'user' ? USER_FILES : SEPARATE_SUITES[suite];
  if (!pattern) throw new Error(`There is no test suite named "${suite}".`);
  const ownTests = [`--test-skip-pattern=${CONTAINER_TAG}`, pattern];
  // The core's native tests run here, which keeps `npm test` short.
  return suite === 'process' ? [only(NATIVE_TAG, coreFiles), ownTests] : [ownTests];
}

// Some tests run bubblewrap themselves, so a copy that had to be downloaded must be on PATH.
const bubblewrapDir = dirname(await requireBubblewrap());
if (!process.env.PATH?.split(delimiter).includes(bubblewrapDir)) process.env.PATH += delimiter + bubblewrapDir;

// Each test file that imports the source would otherwise strip its types again.
process.env.NODE_COMPILE_CACHE ??= join(cacheDir(), 'compiled');

const suite = process.argv.find((arg) => arg.startsWith('--suite='))?.slice('--suite='.length);
const args = process.argv.slice(2).filter((arg) => !arg.startsWith('--suite='));
const hasFiles = args.some((arg) => !arg.startsWith('-'));
// Tests spend much of their time waiting for a child process. The other suites load the machine by themselves.
const concurrency = availableParallelism() * ([undefined, 'e2e', 'process', 'user'].includes(suite) ? 2 : 1);
const options = ['--test', '--test-reporter=spec', `--test-concurrency=${concurrency}`, ...args];
const runs = (hasFiles ? [[]] : selectTests(suite)).map((selection) => [...options, ...selection]);
const lastRun = runs.pop() ?? [];
for (const run of runs) if (spawnSync(process.execPath, run, { stdio: 'inherit' }).status !== 0) process.exit(1);
if (suite === 'user' && process.getuid?.() === 0) process.exitCode = runAsOrdinaryUser(lastRun);
else await reexec(process.execPath, lastRun);
