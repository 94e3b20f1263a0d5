/** Renders the HTML sections for the timeline of each run and for the coverage gaps. */
import { type CoverageGap, type RunRecord, sortGaps, type TimelineEntry } from '../../report.ts';
import { describeCoverage, formatMs, PROGRESS_LABELS } from '../summary.ts';
import { type Content, html, type Markup } from './markup.ts';
import type { ReviewView } from './parts.ts';
import { badge, code, findingLink, isolatedText, omittedNote, renderList, runAnchor, section } from './parts.ts';

const MAX_TIMELINE_ENTRIES = 200;
const MAX_OUTPUT_LINES = 100;

/** Truncates a timeline, but keeps the entries that caused a finding, so that a flood of events cannot hide them. */
function selectEntries(timeline: TimelineEntry[]): TimelineEntry[] {
  const withFinding = timeline.filter(({ finding }) => finding !== undefined).slice(0, MAX_TIMELINE_ENTRIES);
  const shown = new Set([...timeline.slice(0, MAX_TIMELINE_ENTRIES), ...withFinding]);
  return timeline.filter((entry) => shown.has(entry));
}

function renderEntry(view: ReviewView, { ms, kind, text, finding }: TimelineEntry): Markup {
  const link = finding !== undefined && findingLink(view, finding);
  return html`<li class="${link ? 'flagged' : 'plain'}">
    <span class="when">${formatMs(ms)}</span><span class="kind">${kind}</span>
    <div>${code(text)}${link && html`<p class="small">${link}</p>`}</div>
  </li>`;
}

function renderLines(text: string): Markup {
  const lines = text.split(/\r?\n/, MAX_OUTPUT_LINES).map((line) => html`${line}\n`);
  return html`<pre class="excerpt"><code>${lines}</code></pre>`;
}

function renderRun(view: ReviewView, run: RunRecord, index: number): Markup {
  const { call, command, origin, progress, output, backend, outcome, why, durationMs, timeline } = run;
  const shown = selectEntries(timeline);
  const isOpen = timeline.some(({ finding }) => finding !== undefined);
  const entries = html`<ol class="timeline">${shown.map((entry) => renderEntry(view, entry))}</ol>`;
  return html`<details class="panel run" id="${runAnchor(view, index)}" ${isOpen && 'open'}>
    <summary><strong>Run ${index + 1}</strong> ${code(call)}
      <span class="muted small">${isolatedText(outcome)} · ${backend ?? 'no backend'} · ${formatMs(durationMs)}</span>
      ${badge(progress === 'work' ? 'no-findings' : progress === 'usage' ? 'low' : 'medium', PROGRESS_LABELS[progress])}
    </summary>
    ${origin && html`<p class="muted small">From ${code(`${origin.file}:${origin.line}`)}</p>`}
    ${command !== undefined && command !== call && renderLines(command)}
    ${why && html`<p>${isolatedText(why)}</p>`}
    ${output && renderLines(output)}
    ${shown.length > 0 ? entries : html`<p class="muted">Nothing was observed.</p>`}
    ${omittedNote(timeline.length - shown.length)}
  </details>`;
}

export function renderTimelines(view: ReviewView): Content {
  const runs = view.review.coverage.runs.map((record, index) => renderRun(view, record, index));
  return runs.length > 0 && section('Runs', runs);
}

const renderGap = ({ what, why, matters }: CoverageGap) =>
  html`${matters ? badge('incomplete', 'gap') : html`<span class="badge">minor gap</span>`} ${code(what)}: ${isolatedText(why)}`;

export function renderCoverage({ review }: ReviewView): Markup {
  const { gaps } = review.coverage;
  return section('Coverage', [
    html`<p>${describeCoverage(review.coverage)}</p>`,
    gaps.length > 0 && html`<div class="panel">${renderList(sortGaps(gaps), renderGap)}</div>`,
  ]);
}
