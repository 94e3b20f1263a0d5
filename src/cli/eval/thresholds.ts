/** Parses the `--min` thresholds of `sandbox eval`, and checks a report against them. */
import type { EvalReport } from '../../agent/eval/report.ts';
import { invalidInput } from '../../errors.ts';

const RATES = { 'right-skill': 'rightSkill', call: 'call', success: 'success', completion: 'completion' } as const;

export interface Threshold {
  name: keyof typeof RATES;
  percent: number;
}

/** Without a % sign, a value up to 1 is a fraction: taken as 0.9%, `--min 0.9` would let nearly anything pass. */
export function parseThreshold(raw: string): Threshold {
  const [, name = 'right-skill', digits, sign] =
    /^(?:([a-z-]+) *= *)?(\d*\.?\d+) *(%?)$/.exec(raw.trim().toLowerCase()) ?? [];
  const percent = Number(digits) * (!sign && Number(digits) <= 1 ? 100 : 1);
  if (Object.hasOwn(RATES, name) && percent <= 100) return { name: name as Threshold['name'], percent };
  const hint = `For example: --min 90% or --min success=80%. The rates are ${Object.keys(RATES).join(', ')}.`;
  throw invalidInput(`--min must be a percentage, or RATE=PERCENTAGE (got "${raw}").`, hint);
}

/** Returns a message for each missed threshold. A rate that was not measured counts as missed. */
export function findMissedThresholds({ rates }: EvalReport, thresholds: Threshold[]): string[] {
  return thresholds.flatMap(({ name, percent }) => {
    const { rate, count, of } = rates[RATES[name]];
    if (rate === null) return `The ${name} rate was not measured, so it does not meet --min.`;
    return 100 * rate < percent - 1e-9 ? `The ${name} rate, ${count} of ${of}, is below ${+percent.toFixed(6)}%.` : [];
  });
}
