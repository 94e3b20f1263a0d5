/** `npm run fuzz -- [FILE]...` is the long run of `test/fuzz`. It ends with the number of cases that each target got. */
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const { FUZZ_SECONDS = '4', FUZZ_SEED = String(randomInt(2 ** 31)) } = process.env;
const files = process.argv.length > 2 ? process.argv.slice(2) : ['test/fuzz/*.test.js'];

using temp = mkdtempDisposableSync(join(tmpdir(), 'sandbox-fuzz-'));
const FUZZ_TALLY = join(temp.path, 'tally');
writeFileSync(FUZZ_TALLY, '');

console.log(`FUZZ_SEED=${FUZZ_SEED} FUZZ_SECONDS=${FUZZ_SECONDS}`);
const { status } = spawnSync(process.execPath, ['--test', '--test-reporter=spec', ...files], {
  stdio: 'inherit',
  env: { ...process.env, FUZZ_SECONDS, FUZZ_SEED, FUZZ_TALLY },
});

const rows: { target: string; cases: number; accepted: number; seconds: number; passed: boolean }[] = readFileSync(
  FUZZ_TALLY,
  'utf8',
)
  .split('\n')
  .filter(Boolean)
  .map((line) => JSON.parse(line));
console.table(Object.fromEntries(rows.map(({ target, ...figures }) => [target, figures])));
const total = rows.reduce((sum, { cases }) => sum + cases, 0);
console.log(`${total} cases in ${Math.round(process.uptime())} s, with FUZZ_SEED=${FUZZ_SEED}`);
process.exitCode = status ?? 1;
