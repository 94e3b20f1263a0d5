/** Implements `sandbox eval`. */
import { evaluate } from '../agent/eval/evaluate.ts';
import type { CaseReport, EvalReport, Rate } from '../agent/eval/report.ts';
import { truncate } from '../agent/sanitize.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { parseCount, type SetupFlags } from './flags.ts';
import { cancelOnSignals } from './signals.ts';
import { formatColumns, formatJson, formatTable, toSingleLine } from './terminal.ts';
import { withRuntime } from './with-runtime.ts';

interface EvalFlags extends SetupFlags, Partial<Record<'endpoint' | 'model' | 'maxTools' | 'files', string>> {
  only?: string[];
  run?: boolean;
  min?: string[];
}

const RATES = { 'right-skill': 'rightSkill', call: 'call', success: 'success', completion: 'completion' } as const;

interface Threshold {
  name: keyof typeof RATES;
  percent: number;
}

/** Without a % sign, a value up to 1 is a fraction: taken as 0.9%, `--min 0.9` would let nearly anything pass. */
function parseThreshold(raw: string): Threshold {
  const [, name = 'right-skill', digits, sign] =
    /^(?:([a-z-]+) *= *)?(\d*\.?\d+) *(%?)$/.exec(raw.trim().toLowerCase()) ?? [];
  const percent = Number(digits) * (!sign && Number(digits) <= 1 ? 100 : 1);
  if (Object.hasOwn(RATES, name) && percent <= 100) return { name: name as Threshold['name'], percent };
  const hint = `For example: --min 90% or --min success=80%. The rates are ${Object.keys(RATES).join(', ')}.`;
  throw invalidInput(`--min must be a percentage, or RATE=PERCENTAGE (got "${raw}").`, hint);
}

/** Returns a message for each missed threshold. A rate that was not measured counts as missed. */
function findMissedThresholds({ rates }: EvalReport, thresholds: Threshold[]): string[] {
  return thresholds.flatMap(({ name, percent }) => {
    const { rate, count, of } = rates[RATES[name]];
    if (rate === null) return `The ${name} rate was not measured, so it does not meet --min.`;
    return 100 * rate < percent - 1e-9 ? `The ${name} rate, ${count} of ${of}, is below ${+percent.toFixed(6)}%.` : [];
  });
}

const NONE = '(none)';

/** Rounds down, so that 100% is shown only if every case passed. */
const formatRate = ({ rate, count, of }: Rate, what: string) =>
  rate === null ? 'not measured' : `${Math.floor((1000 * count) / of) / 10}%  ${count} of ${of} ${what}`;

function formatFailures({ line, request, expected, chosen, right, calls, problems }: CaseReport): string[] {
  const failures = [
    ...(right ? [] : [`expected ${expected.join(' or ') || NONE}, got ${chosen ?? NONE}`]),
    ...calls.flatMap(({ skill, code }) => (code ? `${skill} ended as ${code}` : [])),
    ...problems,
  ];
  return failures.length > 0 ? [`line ${line}: ${truncate(request, 100)}`, ...failures.map((text) => `  ${text}`)] : [];
}

function formatEvalReport({ model, ranSkills, rates, awaitingApproval, confusions, cases }: EvalReport): string {
  const summary = formatColumns([
    ['Chosen by', model ?? 'the built-in search'],
    ['Skills', ranSkills ? 'were really run' : 'none was run'],
    ['Right skill', formatRate(rates.rightSkill, 'cases')],
    ['Call rate', formatRate(rates.call, 'cases that need a skill')],
    ['False calls', formatRate(rates.falseCall, 'cases that need none')],
    ['Success rate', formatRate(rates.success, 'calls')],
    ['Completion', formatRate(rates.completion, 'cases with a check')],
    ['Need approval', awaitingApproval > 0 ? `${awaitingApproval}, not counted: see \`sandbox approvals\`` : undefined],
  ]);
  const pairs = confusions.map(({ expected, chosen, count }) => [expected ?? NONE, chosen ?? NONE, count]);
  const failures = cases.flatMap(formatFailures).map((line) => `${toSingleLine(line)}\n`);
  const confused = formatTable(['expected', 'chosen', 'cases'], pairs, 'No skills were confused.');
  return [summary, confused, failures.join('')].filter(Boolean).join('\n');
}

export function evalCommand(file: string, flags: EvalFlags): Promise<number> {
  const { only, endpoint, model, run, files, min = [], json } = flags;
  return withRuntime(flags, async (runtime) => {
    const thresholds = min.map(parseThreshold);
    const maxTools = parseCount('--max-tools', flags.maxTools, 0);
    const key = process.env.SANDBOX_MODEL_KEY;
    const signal = cancelOnSignals(new SandboxError('CANCELED', 'The evaluation was canceled.', 'Nothing was scored.'));
    if (run) process.stderr.write('Skills will really run, with all the effects that the policy allows.\n');
    const report = await evaluate(runtime, file, { only, endpoint, model, key, maxTools, run, files, signal });
    process.stdout.write(json ? formatJson(report) : formatEvalReport(report));
    const misses = findMissedThresholds(report, thresholds);
    for (const miss of misses) process.stderr.write(`${miss}\n`);
    return misses.length > 0 ? 1 : 0;
  });
}
