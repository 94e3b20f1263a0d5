/** What ran, moment by moment, and what the review did not reach. */
import type { Gap, Moment, RunRecord } from '../../../review/report.ts';
import { describeCoverage, duration, weightiestFirst } from '../summary.ts';
import { type Content, html, type Markup } from './markup.ts';
import { badge, code, findingLink, leftOut, list, prose, runAnchor, type Scope, section } from './parts.ts';

const MOST_MOMENTS = 200;

/** A flood of dull moments must not push out those that led to a finding. */
function worthShowing(timeline: Moment[]): Moment[] {
  const telling = timeline.filter(({ finding }) => finding !== undefined).slice(0, MOST_MOMENTS);
  const kept = new Set([...timeline.slice(0, MOST_MOMENTS), ...telling]);
  return timeline.filter((moment) => kept.has(moment));
}

function step(scope: Scope, { ms, kind, text, finding }: Moment): Markup {
  const link = finding !== undefined && findingLink(scope, finding);
  return html`<li class="${link ? 'flagged' : 'plain'}">
    <span class="when">${duration(ms)}</span><span class="kind">${kind}</span>
    <div>${code(text)}${link && html`<p class="small">${link}</p>`}</div>
  </li>`;
}

function run(scope: Scope, { call, backend, outcome, why, durationMs, timeline }: RunRecord, index: number): Markup {
  const shown = worthShowing(timeline);
  const isOpen = index === 0 || outcome !== 'success' || timeline.some(({ finding }) => finding !== undefined);
  const steps = html`<ol class="timeline">${shown.map((moment) => step(scope, moment))}</ol>`;
  return html`<details class="panel run" id="${runAnchor(scope, index)}" ${isOpen && 'open'}>
    <summary><strong>Run ${index + 1}</strong> ${code(call)}
      <span class="quiet small">${prose(outcome)} · ${backend ?? 'no backend'} · ${duration(durationMs)}</span>
      ${outcome !== 'success' && badge('medium', 'failed')}
    </summary>
    ${why && html`<p>${prose(why)}</p>`}
    ${shown.length > 0 ? steps : html`<p class="quiet">Nothing was observed.</p>`}
    ${leftOut(timeline.length - shown.length)}
  </details>`;
}

export function timelines(scope: Scope): Content {
  const runs = scope.review.coverage.runs.map((record, index) => run(scope, record, index));
  return runs.length > 0 && section('Timeline', runs);
}

const gap = ({ what, why, matters }: Gap) =>
  html`${matters ? badge('incomplete', 'gap') : html`<span class="badge">minor gap</span>`} ${code(what)}: ${prose(why)}`;

export function coverage({ review }: Scope): Markup {
  const { gaps } = review.coverage;
  return section('Coverage', [
    html`<p>${describeCoverage(review.coverage)}</p>`,
    gaps.length > 0 && html`<div class="panel">${list(weightiestFirst(gaps), gap)}</div>`,
  ]);
}
