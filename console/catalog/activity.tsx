/** Shows statistics on calls, errors and latency, for one skill or for all. */
import { buildPath } from '../api.ts';
import { Select } from '../components/filters.tsx';
import { Section, Table } from '../components/layout.tsx';
import { Empty, Loaded } from '../components/status.tsx';
import { Code, Text } from '../components/text.tsx';
import { formatDuration, formatPercent, formatTime, shortDigest } from '../format.ts';
import type { Resource } from '../resource.ts';
import { updateQuery } from '../route.ts';
import type { Period, SkillStats, Stats } from '../types.ts';
import { CallsChart, LatencyChart } from './charts.tsx';

const TIME_RANGES = { '1h': 'The last hour', '24h': 'The last 24 hours', '168h': 'The last 7 days' };
const toTimeRange = (since: string | undefined) => (since && Object.hasOwn(TIME_RANGES, since) ? since : '24h');

export const statsPath = (since: string | undefined, skill?: string): string =>
  buildPath(['stats'], { since: toTimeRange(since), skill, periods: '24' });

export const total = (stats: SkillStats[], key: 'calls' | 'succeeded' | 'failed' | 'refused' | 'denials'): number =>
  stats.reduce((sum, version) => sum + version[key], 0);

const versionRow = ({ skill, version, digest, calls, succeeded, failed, refused, latencyMs, denials }: SkillStats) => [
  <Text of={version ? `${skill} ${version}` : skill} />,
  digest && <Code of={shortDigest(digest)} />,
  calls,
  formatPercent(succeeded, succeeded + failed),
  refused,
  ...[latencyMs?.p50, latencyMs?.p95, latencyMs?.p99].map(formatDuration),
  denials,
];
function periodRow({ from, calls, failed, p50, p95 }: Period) {
  return [formatTime(from, 'minute'), calls, failed, formatDuration(p50), formatDuration(p95)];
}

function errorRows(stats: SkillStats[]): [code: string, calls: number][] {
  const sums = new Map<string, number>();
  for (const [code, calls] of stats.flatMap(({ errors }) => Object.entries(errors)))
    sums.set(code, (sums.get(code) ?? 0) + calls);
  return [...sums].sort(([, a], [, b]) => b - a);
}

function Statistics({ skills, periods }: Stats) {
  if (skills.length === 0) return <Empty title="No calls in this time" />;
  const [succeeded, failed, errors] = [total(skills, 'succeeded'), total(skills, 'failed'), errorRows(skills)];
  const tiles = {
    Calls: total(skills, 'calls'),
    Succeeded: formatPercent(succeeded, succeeded + failed),
    'Ran and failed': failed - total(skills, 'refused'),
    'Rejected, not run': total(skills, 'refused'),
    Denials: total(skills, 'denials'),
  };
  return (
    <>
      <dl class="tiles">
        {Object.entries(tiles).map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value.toLocaleString('en')}</dd>
          </div>
        ))}
      </dl>
      <div class="charts">
        <CallsChart periods={periods} />
        <LatencyChart periods={periods} />
      </div>
      <details>
        <summary>The charts as a table</summary>
        <Table heading={['From', 'Calls', 'Failed', 'p50', 'p95']} rows={periods.map(periodRow)} />
      </details>
      <Section title="By version">
        <Table
          heading={['Skill', 'Digest', 'Calls', 'Succeeded', 'Rejected', 'p50', 'p95', 'p99', 'Denials']}
          rows={skills.toSorted((a, b) => b.calls - a.calls).map(versionRow)}
        />
      </Section>
      <Section title="Errors">{errors.length > 0 && <Table heading={['Code', 'Calls']} rows={errors} />}</Section>
    </>
  );
}

export function Activity({ stats, since }: { stats: Resource<Stats>; since: string | undefined }) {
  const setRange = (range: string) => updateQuery('catalog', { since: range });
  return (
    <>
      <Select label="Time" value={toTimeRange(since)} options={TIME_RANGES} onChange={setRange} />
      <Loaded from={stats}>{(data) => <Statistics {...data} />}</Loaded>
    </>
  );
}
