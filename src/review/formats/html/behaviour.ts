/** Renders the HTML sections that compare declared with observed behaviour, and list what is new in this version. */
import { compareWithDeclared } from '../comparison.ts';
import { listChanges } from '../summary.ts';
import { type Content, html } from './markup.ts';
import { badge, code, findingLink, type ReviewView, renderList, section } from './parts.ts';

const listRow = ([label, items]: [string, string[]]) => html`<dt>${label}</dt><dd>${renderList(items, code)}</dd>`;

function renderFilesAndCommands({ review: { behaviour } }: ReviewView): Content {
  const written = new Set(behaviour.written);
  const lists: [string, string[]][] = [
    ['Files written', behaviour.written],
    ['Files read', behaviour.files.filter((file) => !written.has(file))],
    ['Commands', behaviour.processes],
  ];
  const rows = lists.filter(([, items]) => items.length > 0).map(listRow);
  return rows.length > 0 && html`<dl class="panel">${rows}</dl>`;
}

export function renderBehaviour(view: ReviewView): Content {
  const { review } = view;
  if (review.digest === null) return undefined;
  const ran = review.coverage.runs.length > 0;
  const rows = compareWithDeclared(review).map(({ label, declared, observed }) => {
    const declaredCell = renderList(declared, ({ name, used }) => [
      code(name),
      ran && !used && html` <span class="muted small">not seen</span>`,
    ]);
    const observedCell = renderList(observed, (item) =>
      item.declared ? code(item.name) : html`<strong>${code(item.name)}</strong> ${badge('undeclared')}`,
    );
    return html`<tr><th scope="row">${label}</th><td>${declaredCell}</td>
      <td>${ran || observed.length > 0 ? observedCell : html`<span class="muted">not run</span>`}</td></tr>`;
  });
  return section('Declared and observed', [
    html`<table class="compare">
      <thead><tr><td></td><th scope="col">Declared</th><th scope="col">Observed</th></tr></thead>
      <tbody>${rows}</tbody>
    </table>`,
    renderFilesAndCommands(view),
  ]);
}

export function renderChanges(view: ReviewView): Content {
  const { changes: since } = view.review;
  if (!since) return undefined;
  const rows = listChanges(since).map(listRow);
  const links = renderList(since.findings, (id) => findingLink(view, id) ?? code(id));
  if (since.findings.length > 0) rows.unshift(html`<dt>Findings</dt><dd>${links}</dd>`);
  return section('New in this version', [
    since.digest !== null && html`<p class="muted">Compared with ${code(since.digest, 200)}</p>`,
    rows.length > 0 ? html`<dl class="panel">${rows}</dl>` : html`<p>Nothing new was found.</p>`,
  ]);
}
