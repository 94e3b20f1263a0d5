/** SVG charts of calls and latency. Coordinates are percentages, so that resizing does not scale the strokes. */
import type { ComponentChildren } from 'preact';
import { formatCount, formatDuration, formatTime } from '../format.ts';
import type { Period } from '../types.ts';

interface Scale {
  /** `index` is a period's index, and may be fractional. */
  x(index: number): string;
  y(value: number): string;
  height(value: number): string;
}

interface Props {
  title: string;
  periods: Period[];
  max: number;
  /** Legend labels, keyed by the CSS class of their series. */
  legend: Record<string, string>;
  formatTick(value: number): string;
  formatTooltip(period: Period): string;
  children(scale: Scale): ComponentChildren;
}

/** Returns a round number of at least `max`, whose half is an integer for the middle grid line. */
function axisMaximum(max: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(max, 1)));
  return unit * ([2, 4, 6, 8].find((factor) => factor * unit >= max) ?? 10);
}

function Chart({ title, periods, max, legend, formatTick, formatTooltip, children }: Props) {
  const top = axisMaximum(max);
  const height = (value: number) => `${(100 * value) / top}%`;
  const x = (index: number) => `${(100 * index) / periods.length}%`;
  const scale: Scale = { x, y: (value) => height(top - value), height };
  const label = (index: number, anchor: 'start' | 'middle' | 'end') => {
    const period = periods[Math.min(Math.floor(index), periods.length - 1)];
    return (
      <text x={scale.x(index)} y="100%" dy="17" text-anchor={anchor}>
        {anchor === 'end' ? 'now' : period && formatTime(period.from, 'minute')}
      </text>
    );
  };
  return (
    <figure>
      <figcaption>
        <strong>{title}</strong>
        {Object.entries(legend).map(([series, text]) => (
          <span key={series} class={`legend ${series}`}>
            {text}
          </span>
        ))}
      </figcaption>
      <svg role="img" aria-label={`${title}, at most ${formatTick(max)} in a period`}>
        {[0, top / 2, top].map((value) => (
          <g key={value}>
            <line class="grid" x1="0" x2="100%" y1={scale.y(value)} y2={scale.y(value)} />
            <text x="-8" y={scale.y(value)} dy="4" text-anchor="end">
              {formatTick(value)}
            </text>
          </g>
        ))}
        {label(0, 'start')}
        {label(periods.length / 2, 'middle')}
        {label(periods.length, 'end')}
        {children(scale)}
        {periods.map((period, index) => (
          <rect key={index} class="column" x={scale.x(index)} width={scale.x(1)} height="100%">
            <title>{`From ${formatTime(period.from, 'minute')}: ${formatTooltip(period)}`}</title>
          </rect>
        ))}
      </svg>
    </figure>
  );
}

export function CallsChart({ periods }: { periods: Period[] }) {
  return (
    <Chart
      title="Calls and errors"
      periods={periods}
      max={Math.max(0, ...periods.map(({ calls }) => calls))}
      legend={{ calls: 'calls', failed: 'failed' }}
      formatTick={(value) => value.toLocaleString('en', { notation: 'compact' })}
      formatTooltip={({ calls, failed }) => `${formatCount(calls, 'call')}, ${failed} failed`}
    >
      {({ x, y, height }) =>
        (['calls', 'failed'] as const).map((series) => (
          <g key={series} class={series}>
            {periods.map(({ [series]: value }, index) => (
              <rect key={index} x={x(index + 0.12)} width={x(0.76)} y={y(value)} height={height(value)} />
            ))}
          </g>
        ))
      }
    </Chart>
  );
}

export function LatencyChart({ periods }: { periods: Period[] }) {
  /** A period without calls leaves a gap in the line. */
  function point(series: 'p50' | 'p95', index: number, { x, y }: Scale) {
    const [value, next] = [periods[index]?.[series], periods[index + 1]?.[series]];
    if (typeof value !== 'number') return null;
    return (
      <g key={index}>
        {typeof next === 'number' && <line x1={x(index + 0.5)} y1={y(value)} x2={x(index + 1.5)} y2={y(next)} />}
        <circle cx={x(index + 0.5)} cy={y(value)} r="2" />
      </g>
    );
  }
  return (
    <Chart
      title="Latency"
      periods={periods}
      max={Math.max(0, ...periods.map(({ p95 }) => p95 ?? 0))}
      legend={{ p50: 'median', p95: '95th percentile' }}
      formatTick={formatDuration}
      formatTooltip={({ p50, p95 }) => `median ${formatDuration(p50)}, 95th percentile ${formatDuration(p95)}`}
    >
      {(scale) =>
        (['p95', 'p50'] as const).map((series) => (
          <g key={series} class={`curve ${series}`}>
            {periods.map((_, index) => point(series, index, scale))}
          </g>
        ))
      }
    </Chart>
  );
}
