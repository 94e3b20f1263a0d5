/** Renders the HTML sections for findings, each with its evidence and the surrounding source lines. */
import type { Finding } from '../../report.ts';
import { isNew } from '../summary.ts';
import { type Content, html, type Markup } from './markup.ts';
import { badge, code, findingAnchor, isolatedText, type ReviewView, ruleTitle, runAnchor, section } from './parts.ts';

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

function renderOrigin(view: ReviewView, { source, run }: Finding): Content {
  if (source === 'static') return 'Found by reading';
  if (run === undefined || !view.review.coverage.runs[run]) return 'Seen in a run';
  return html`<a href="#${runAnchor(view, run)}">Seen in run ${run + 1}</a>`;
}

function renderCard(view: ReviewView, finding: Finding, index: number, acceptedReason?: string): Markup {
  const { severity, rule, id, message, evidence, file, line } = finding;
  const reason = view.rules.find((known) => known.id === rule)?.reason;
  const tone = acceptedReason === undefined ? severity : 'accepted';
  return html`<div class="finding ${tone}" id="${findingAnchor(view, index)}" tabindex="-1">
    <h4>${badge(severity)} ${isNew(view.review, finding) && badge('new')} ${isolatedText(ruleTitle(view, finding))}</h4>
    <p>${isolatedText(message)}</p>
    <dl>
      ${acceptedReason !== undefined && html`<dt>Accepted</dt><dd>${acceptedReason}</dd>`}
      ${evidence && html`<dt>Evidence</dt><dd>${code(evidence, 1500)}</dd>`}
      ${reason && html`<dt>Why it matters</dt><dd>${reason}</dd>`}
      ${file !== undefined && html`<dt>Where</dt><dd>${code(file)}${line !== undefined && html`<code>:${line}</code>`}</dd>`}
    </dl>
    ${renderSourceExcerpt(finding)}
    <p class="muted small">${renderOrigin(view, finding)} · rule ${code(rule, 200)} · id ${code(id, 200)}</p>
  </div>`;
}

export function renderFindings(view: ReviewView): Content {
  const cards = view.review.findings.map((finding, index) => renderCard(view, finding, index));
  return cards.length > 0 && section('Findings', cards);
}

export function renderAccepted(view: ReviewView): Content {
  const { findings, accepted } = view.review;
  const cards = accepted.map((finding, index) => renderCard(view, finding, findings.length + index, finding.reason));
  const note = html`<p class="muted">These do not count towards the verdict.</p>`;
  return cards.length > 0 && section('Accepted findings', [note, cards]);
}
