/** Basic layout components: label-value lists, sections, tables and buttons. */
import type { ButtonHTMLAttributes, ComponentChildren } from 'preact';
import { formatTime } from '../format.ts';
import { Code } from './text.tsx';

export type Fact = [label: string, value: ComponentChildren];

/** Renders label-value pairs, omitting those without a value. */
export function Facts({ of }: { of: Fact[] }) {
  return (
    <dl class="facts">
      {of
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Renders one item per line, or returns null if there are no items. */
export function renderList<T>(items: T[], show: (item: T) => ComponentChildren): ComponentChildren {
  if (items.length === 0) return null;
  return (
    <ul>
      {items.map((item, index) => (
        <li key={index}>{show(item)}</li>
      ))}
    </ul>
  );
}

export const renderCodeList = (items: string[]) => renderList(items, (item) => <Code of={item} />);

/** Renders nothing if there is no content. */
export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  if (!children) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

export function Table({ heading, rows, empty }: { heading: string[]; rows: ComponentChildren[][]; empty?: string }) {
  if (empty && rows.length === 0) return <p class="muted">{empty}</p>;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {heading.map((label) => (
              <th key={label}>{label}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const Button = ({ label, ...attributes }: { label: string } & ButtonHTMLAttributes) => (
  <button type="button" {...attributes}>
    {label}
  </button>
);

export const Time = ({ of }: { of: string }) => (
  <time dateTime={of} title={of}>
    {formatTime(of)}
  </time>
);
