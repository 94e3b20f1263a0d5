/** Findings, each with its evidence in context. */
import type { Finding } from '../../report.ts';
import { isNew } from '../summary.ts';
import { type Content, html, type Markup } from './markup.ts';
import { badge, code, findingAnchor, prose, type ReviewSection, runAnchor, section, titleOf } from './parts.ts';

function renderSourceExcerpt({ context, line }: Finding): Content {
  if (!context) return undefined;
  const rows = context.lines.map((text, offset) => {
    const number = context.firstLine + offset;
    return number === line
      ? html`<div class="marked"><span>${number}</span><mark>${code(text)}</mark></div>`
      : html`<div><span>${number}</span>${code(text)}</div>`;
  });
  return html`<div class="excerpt">${rows}</div>`;
}

function renderOrigin(scope: ReviewSection, { source, run }: Finding): Content {
  if (source === 'static') return 'Found by reading';
  if (run === undefined || !scope.review.coverage.runs[run]) return 'Seen in a run';
  return html`<a href="#${runAnchor(scope, run)}">Seen in run ${run + 1}</a>`;
}

function renderCard(scope: ReviewSection, finding: Finding, index: number, acceptedReason?: string): Markup {
  const { severity, rule, id, message, evidence, file, line } = finding;
  const reason = scope.rules.find((known) => known.id === rule)?.reason;
  const tone = acceptedReason === undefined ? severity : 'accepted';
  return html`<div class="finding ${tone}" id="${findingAnchor(scope, index)}" tabindex="-1">
    <h4>${badge(severity)} ${isNew(scope.review, finding) && badge('new')} ${prose(titleOf(scope, finding))}</h4>
    <p>${prose(message)}</p>
    <dl>
      ${acceptedReason !== undefined && html`<dt>Accepted</dt><dd>${acceptedReason}</dd>`}
      ${evidence && html`<dt>Evidence</dt><dd>${code(evidence, 1500)}</dd>`}
      ${reason && html`<dt>Why it matters</dt><dd>${reason}</dd>`}
      ${file !== undefined && html`<dt>Where</dt><dd>${code(file)}${line !== undefined && html`<code>:${line}</code>`}</dd>`}
    </dl>
    ${renderSourceExcerpt(finding)}
    <p class="quiet small">${renderOrigin(scope, finding)} · rule ${code(rule, 200)} · id ${code(id, 200)}</p>
  </div>`;
}

export function renderFindings(scope: ReviewSection): Content {
  const cards = scope.review.findings.map((finding, index) => renderCard(scope, finding, index));
  return cards.length > 0 && section('Findings', cards);
}

export function renderAccepted(scope: ReviewSection): Content {
  const { review } = scope;
  const cards = review.accepted.map((finding, index) =>
    renderCard(scope, finding, review.findings.length + index, finding.reason),
  );
  const note = html`<p class="quiet">These do not count towards the verdict.</p>`;
  return cards.length > 0 && section('Accepted findings', [note, cards]);
}
