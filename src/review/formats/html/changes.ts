/** Renders the HTML sections that compare a skill with its earlier version. */
import type { Changes } from '../../report.ts';
import { CHANGE_NOTES, hasChanges, listChanges } from '../summary.ts';
import { renderCapabilityTable } from './capabilities.ts';
import { type Content, html, type Markup } from './markup.ts';
import { code, findingLink, omittedNote, type ReviewView, renderList, section } from './parts.ts';

const MAX_DIFF_LINES = 2000;

function renderDiff({ file, lines }: Changes['instructions'][number]): Markup {
  if (!lines) return html`<p>${code(file)}: ${CHANGE_NOTES.tooLarge}</p>`;
  const rows = lines
    .slice(0, MAX_DIFF_LINES)
    .map(
      ({ change, line, text }) =>
        html`<div class="${change}"><span>${line} ${change === 'added' ? '+' : '−'}</span>${code(text, 2000)}</div>`,
    );
  return html`<details class="panel run" open><summary>${code(file)}</summary>
    <div class="excerpt">${rows}</div>${omittedNote(lines.length - rows.length)}</details>`;
}

export function renderChanges(view: ReviewView): Content {
  const { changes, coverage } = view.review;
  if (!changes) return undefined;
  const rows = listChanges(changes).map(([label, items]) => html`<dt>${label}</dt><dd>${renderList(items, code)}</dd>`);
  const links = renderList(changes.findings, (id) => findingLink(view, id) ?? code(id));
  if (changes.findings.length > 0) rows.push(html`<dt>New findings</dt><dd>${links}</dd>`);
  const table = renderCapabilityTable(changes.capabilities, coverage.runs.length > 0);
  return [
    section('Changes in this version', [
      changes.digest !== null && html`<p class="muted">Compared with ${code(changes.digest, 200)}</p>`,
      !changes.files && html`<p>${CHANGE_NOTES.noFiles}</p>`,
      rows.length > 0 && html`<dl class="panel">${rows}</dl>`,
      !hasChanges(changes) && html`<p>${CHANGE_NOTES.nothing}</p>`,
    ]),
    table && section('What it can newly do', table),
    changes.instructions.length > 0 && section('Changed instructions', changes.instructions.map(renderDiff)),
  ];
}
