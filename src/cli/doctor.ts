/** Implements `sandbox doctor`. */
import { doctor } from '../library/doctor.ts';
import { loadPolicy } from '../policy/load.ts';
import { formatColumns, formatJson } from './terminal.ts';

interface DoctorFlags {
  json?: boolean;
  state?: string;
  policy?: string;
}

export async function doctorCommand({ json, state, policy = 'strict' }: DoctorFlags): Promise<number> {
  const report = await doctor(loadPolicy(policy).settings, state);
  const rows = report.findings.map(({ name, state, detail, fix }): [string, string[]] => [
    `${state.padEnd(9)}${name}`,
    fix ? [detail, `Fix: ${fix}`] : [detail],
  ]);
  process.stdout.write(json ? formatJson(report) : formatColumns(rows));
  return report.ok ? 0 : 1;
}
