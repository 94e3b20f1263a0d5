/**
 * `npm run soak -- [--calls N] [--minutes N] [--backend container|native]... [--processes PERCENT] [--pause SECONDS]`.
 * With containers it needs root, as the private engine does. Exits with 1 on any finding.
 */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { reportFailure } from '../report-failure.ts';
import { audit } from './audit.ts';
import { makeCalls, startTarget } from './clients.ts';
import { Deployment, SECRETS } from './deployment.ts';
import { injectFaults } from './faults.ts';
import { CHECKS, Ledger } from './ledger.ts';
import { ProcessTracker } from './processes.ts';
import { editProjects } from './workspaces.ts';

/** Each side's history must hold all of its calls. */
const MAX_CALLS = 150_000;

const { values } = parseArgs({
  options: {
    calls: { type: 'string', default: '50000' },
    minutes: { type: 'string', default: '90' },
    backend: { type: 'string', multiple: true, default: ['native', 'container'] },
    processes: { type: 'string', default: '6' },
    pause: { type: 'string', default: '5' },
  },
});
const [calls, minutes] = [Number(values.calls), Number(values.minutes)];
const [processShare, pauseMs] = [Number(values.processes) / 100, Number(values.pause) * 1000];
if (!(Number.isInteger(calls) && calls > 0 && calls <= MAX_CALLS && minutes > 0 && minutes <= 1440)) {
  console.error(`--calls takes a whole number from 1 to ${MAX_CALLS}, and --minutes a number up to 1440.`);
  process.exit(2);
}
if (!(processShare >= 0 && processShare <= 1 && pauseMs > 0 && pauseMs <= 600_000)) {
  console.error('--processes takes a percentage, and --pause a number of seconds above 0 and up to 600.');
  process.exit(2);
}
const backends = [...new Set(values.backend)];
if (backends.some((backend) => backend !== 'container' && backend !== 'native')) {
  console.error('--backend takes container or native.');
  process.exit(2);
}

const table = (...[head = [], ...rows]: unknown[][]) =>
  console.log(`\n${[head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n')}`);

function report({ calls, workspaceCalls, broken }: Ledger, faults: Map<string, number>): void {
  const all = Array.from(calls.values(), (entry) => ({ ...entry, code: entry.answer?.code ?? 'no answer' }));
  const outcomes = [...all, ...workspaceCalls.map((call) => ({ ...call, side: 'workspace' }))];
  const codes = [...new Set(['success', ...outcomes.map(({ code }) => code).sort()])];
  const groups = Map.groupBy(outcomes, ({ side, backend }) => `${side}, ${backend}`);
  const count = (some: typeof outcomes, code: string) => some.filter((call) => call.code === code).length;
  const rows = Array.from(groups, ([name, some]) => [name, some.length, ...codes.map((code) => count(some, code))]);
  table(['Calls', 'All', ...codes], ...rows.sort());
  const rerun = all.filter(({ answer }) => Number(answer?.attempts) > 1);
  const cutOff = all.filter(({ cutOffs }) => cutOffs > 0);
  const repeated = cutOff.filter(({ isKeyed }) => isKeyed);
  const refused = repeated.filter(({ answer }) => answer?.keyHeldBy);
  console.log(`\n${rerun.length} safe calls were run again on another worker.`);
  console.log(
    `${cutOff.length} calls lost their server. ${repeated.length} were repeated under their keys, and ${refused.length} of those were refused, as they had started.`,
  );
  table(['Fault', 'Times'], ...faults);
  const promises = Object.keys(CHECKS) as (keyof typeof CHECKS)[];
  table(['Check', 'Found'], ...promises.map((key) => [CHECKS[key], broken.get(key)?.length ?? 0]));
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
  await using deployment = new Deployment(folder.path, ledger, backends);
  await deployment.start(target.host);

  const [processes, begunAt] = [new ProcessTracker(folder.path), Date.now()];
  const progress = () => `${ledger.calls.size} of ${calls} calls in ${Math.round((Date.now() - begunAt) / 1000)} s`;
  using _bound = setTimeout(() => over.abort(), minutes * 60_000);
  using _progress = setInterval(
    () => console.error(`${progress()}, with ${[...ledger.broken.values()].flat().length} findings`),
    60_000,
  );
  const faults = injectFaults(deployment, processes, pauseMs, over.signal);
  const load = makeCalls({
    calls,
    processShare,
    stage: deployment,
    target: target.host,
    ledger,
    signal: over.signal,
  });
  const edits = editProjects(deployment, ledger, over.signal);
  await Promise.all([faults, load, edits].map((work) => work.finally(() => over.abort())));
  console.log(progress());
  const orphans = await audit(deployment, processes, ledger);
  if (deployment.daemon) console.log(`The killed engine had left ${orphans} processes of its own.`);
  report(ledger, await faults);
  return ledger.broken.size === 0 && ledger.calls.size === calls;
}

process.exitCode = (await soak().catch(reportFailure)) ? 0 : 1;
