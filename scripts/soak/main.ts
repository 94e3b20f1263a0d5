/** `npm run soak -- [--calls N] [--minutes N]`. It needs root, as the private engine does. Exits with 1 on any finding. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { complain } from '../complain.ts';
import { audit } from './audit.ts';
import { makeCalls, startTarget } from './clients.ts';
import { causeFaults } from './faults.ts';
import { Ledger, PROMISES } from './ledger.ts';
import { Family } from './processes.ts';
import { SECRETS, Stage } from './stage.ts';

/** Each side's history must hold all of its calls. */
const MOST_CALLS = 150_000;

const { values } = parseArgs({
  options: { calls: { type: 'string', default: '50000' }, minutes: { type: 'string', default: '90' } },
});
const [calls, minutes] = [Number(values.calls), Number(values.minutes)];
if (!(Number.isInteger(calls) && calls > 0 && calls <= MOST_CALLS && minutes > 0 && minutes <= 1440)) {
  console.error(`--calls takes a whole number from 1 to ${MOST_CALLS}, and --minutes a number up to 1440.`);
  process.exit(2);
}

const table = (...[head = [], ...rows]: unknown[][]) =>
  console.log(`\n${[head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n')}`);

function report({ answered, broken }: Ledger, faults: Map<string, number>): void {
  const all = [...answered.values()];
  const codes = [...new Set(['success', ...all.map(({ code }) => code).sort()])];
  const groups = Map.groupBy(all, ({ side, skill }) => `${side}, ${skill === 'boxed' ? 'container' : 'isolate'}`);
  const count = (some: typeof all, code: string) => some.filter((call) => call.code === code).length;
  const rows = Array.from(groups, ([name, some]) => [name, some.length, ...codes.map((code) => count(some, code))]);
  table(['Calls', 'All', ...codes], ...rows.sort());
  console.log(`\n${all.filter(({ attempts }) => attempts > 1).length} safe calls were run again on another worker.`);
  table(['Fault', 'Times'], ...faults);
  const promises = Object.keys(PROMISES) as (keyof typeof PROMISES)[];
  table(['Check', 'Found'], ...promises.map((key) => [PROMISES[key], broken.get(key)?.length ?? 0]));
  for (const [key, found] of broken)
    for (const one of found.slice(0, 8)) console.log(`\n${key}: ${one.slice(0, 1500)}`);
}

/** Resolves with whether every promise has held. */
async function soak(): Promise<boolean> {
  const ledger = new Ledger(Object.values(SECRETS));
  const over = new AbortController();
  // Ctrl-C reaches the children too. This process stays, to stop the engine and remove its folder.
  process.on('SIGINT', () => over.abort());
  using folder = mkdtempDisposableSync(join(tmpdir(), 'soak-'));
  using target = await startTarget(ledger);
  await using stage = new Stage(folder.path, ledger);
  await stage.start(target.host);

  const [family, begunAt] = [new Family(folder.path), Date.now()];
  const progress = () => `${ledger.answered.size} of ${calls} calls in ${Math.round((Date.now() - begunAt) / 1000)} s`;
  using _bound = setTimeout(() => over.abort(), minutes * 60_000);
  using _progress = setInterval(
    () => console.error(`${progress()}, with ${[...ledger.broken.values()].flat().length} findings`),
    60_000,
  );
  const faults = causeFaults(stage, family, over.signal).finally(() => over.abort());
  const load = makeCalls({ calls, urls: stage.urls, target: target.host, ledger, signal: over.signal });
  await Promise.all([faults, load.finally(() => over.abort())]);
  console.log(progress());
  console.log(`The killed engine had left ${await audit(stage, family, ledger)} processes of its own.`);
  report(ledger, await faults);
  return ledger.broken.size === 0 && ledger.answered.size === calls;
}

process.exitCode = (await soak().catch(complain)) ? 0 : 1;
