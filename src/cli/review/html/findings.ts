/** Findings, each with its evidence in context. */
import type { Finding } from '../../../review/report.ts';
import { isNew } from '../summary.ts';
import { type Content, html, type Markup } from './markup.ts';
import { badge, code, findingAnchor, prose, runAnchor, type Scope, section, titleOf } from './parts.ts';

function excerpt({ context, line }: Finding): Content {
  if (!context) return undefined;
  const rows = context.lines.map((text, offset) => {
    const number = context.firstLine + offset;
    return number === line
      ? html`<div class="marked"><span>${number}</span><mark>${code(text)}</mark></div>`
      : html`<div><span>${number}</span>${code(text)}</div>`;
  });
  return html`<div class="excerpt">${rows}</div>`;
}

function origin(scope: Scope, { source, run }: Finding): Content {
  if (source === 'static') return 'Found by reading';
  if (run === undefined || !scope.review.coverage.runs[run]) return 'Seen in a run';
  return html`<a href="#${runAnchor(scope, run)}">Seen in run ${run + 1}</a>`;
}

function card(scope: Scope, finding: Finding, index: number, acceptedFor?: string): Markup {
  const { severity, rule, id, message, evidence, file, line } = finding;
  const reason = scope.rules.find((known) => known.id === rule)?.reason;
  const tone = acceptedFor === undefined ? severity : 'accepted';
  return html`<div class="finding ${tone}" id="${findingAnchor(scope, index)}" tabindex="-1">
    <h4>${badge(severity)} ${isNew(scope.review, finding) && badge('new')} ${prose(titleOf(scope, finding))}</h4>
    <p>${prose(message)}</p>
    <dl>
      ${acceptedFor !== undefined && html`<dt>Accepted</dt><dd>${acceptedFor}</dd>`}
      ${evidence && html`<dt>Evidence</dt><dd>${code(evidence, 1500)}</dd>`}
      ${reason && html`<dt>Why it matters</dt><dd>${reason}</dd>`}
      ${file !== undefined && html`<dt>Where</dt><dd>${code(file)}${line !== undefined && html`<code>:${line}</code>`}</dd>`}
    </dl>
    ${excerpt(finding)}
    <p class="quiet small">${origin(scope, finding)} · rule ${code(rule, 200)} · id ${code(id, 200)}</p>
  </div>`;
}

export function findings(scope: Scope): Content {
  const cards = scope.review.findings.map((finding, index) => card(scope, finding, index));
  return cards.length > 0 && section('Findings', cards);
}

export function accepted(scope: Scope): Content {
  const { review } = scope;
  const cards = review.accepted.map((one, index) => card(scope, one, review.findings.length + index, one.reason));
  const note = html`<p class="quiet">These do not count towards the verdict.</p>`;
  return cards.length > 0 && section('Accepted findings', [note, cards]);
}
