/** Renders reviews as one self-contained HTML page, which runs no script and loads no resource. */
import { createHash } from 'node:crypto';
import { pluralize } from '../../display-text.ts';
import type { Review, Rule } from '../report.ts';
import { renderCapabilities } from './html/capabilities.ts';
import { renderChanges } from './html/changes.ts';
import { renderCoverage, renderTimelines } from './html/coverage.ts';
import { renderAccepted, renderFindings } from './html/findings.ts';
import { html, type Markup } from './html/markup.ts';
import { badge, code, isolatedText, type ReviewView } from './html/parts.ts';
import { STYLE } from './html/style.ts';
import {
  countBySeverity,
  countByVerdict,
  describeCoverage,
  findDuplicateNames,
  formatRunRatio,
  sortWorstFirst,
  VERDICT_MEANINGS,
  WORST_SEVERITY_FIRST,
} from './summary.ts';
import { toVisibleText } from './visible-text.ts';

function renderHeader(review: Review): Markup {
  const { verdict, skill, folder, revision, digest, declared } = review;
  const gaps = review.coverage.gaps.filter(({ matters }) => matters).length;
  const badges = countBySeverity(review.findings)
    .filter(({ count }) => count > 0)
    .map(({ severity, count }) => badge(severity, `${count} ${severity}`));
  if (gaps > 0) badges.push(badge('incomplete', pluralize(gaps, 'gap')));
  return html`<header class="verdict ${verdict}">
    <p class="word">${verdict}</p>
    <h2>${isolatedText(toVisibleText(skill, 120))}</h2>
    <p>${VERDICT_MEANINGS[verdict]}</p>
    ${badges.length > 0 && html`<p>${badges.map((item) => [item, ' '])}</p>`}
    <dl class="small">
      <dt>Folder</dt><dd>${code(folder)}</dd>
      ${revision && html`<dt>Commit</dt><dd>${code(revision, 200)}</dd>`}
      <dt>Digest</dt><dd>${digest === null ? 'None: the skill could not be loaded.' : code(digest, 200)}</dd>
      ${declared.tier !== 'read' && html`<dt>Tier</dt><dd>${code(declared.tier, 40)}</dd>`}
      <dt>Reviewed</dt><dd>${describeCoverage(review.coverage)}</dd>
    </dl>
  </header>`;
}

function renderArticle(view: ReviewView, isOnlyReview: boolean): Markup {
  return html`<article id="${view.anchor}">
    ${!isOnlyReview && html`<nav class="small"><a href="#overview">↑ All skills</a></nav>`}
    ${renderHeader(view.review)}
    ${[renderCapabilities, renderChanges, renderFindings, renderCoverage, renderTimelines, renderAccepted].map((part) => part(view))}
  </article>`;
}

function renderOverview(views: ReviewView[]): Markup {
  const reviews = views.map(({ review }) => review);
  const shared = findDuplicateNames(reviews);
  const totals = countByVerdict(reviews).map(
    ({ verdict, count }) => html`<li class="${count > 0 && verdict}"><strong>${count}</strong> ${verdict}</li>`,
  );
  const rows = views.map(({ anchor, review: { skill, folder, verdict, findings, coverage } }) => {
    const counts = countBySeverity(findings).map(({ severity, count }) =>
      count > 0 ? html`<td class="amount ${severity}">${count}</td>` : html`<td class="muted">–</td>`,
    );
    return html`<tr>
      <th scope="row"><a href="#${anchor}">${toVisibleText(skill, 80) || 'unnamed'}</a>
        ${shared.has(skill) && html`<p class="muted small">${code(folder, 120)}</p>`}</th>
      <td>${badge(verdict)}</td>${counts}<td>${formatRunRatio(coverage)}</td>
    </tr>`;
  });
  const headings = ['Skill', 'Verdict', ...WORST_SEVERITY_FIRST, 'Worked'];
  return html`<section id="overview">
    <h2>${pluralize(reviews.length, 'skill')}</h2>
    <ul class="totals">${totals}</ul>
    <div class="scroll" role="region" aria-label="Summary of all skills" tabindex="0"><table class="overview">
      <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
      <tbody>${rows}</tbody>
    </table></div>
  </section>`;
}

export function toHtml(reviews: Review[], rules: Rule[]): string {
  const views = sortWorstFirst(reviews).map((review, index) => ({ review, rules, anchor: `skill-${index}` }));
  const only = reviews.length === 1 ? reviews[0] : undefined;
  const title = only ? `${only.verdict}: ${toVisibleText(only.skill, 80)}` : pluralize(reviews.length, 'skill');
  const hash = createHash('sha256').update(STYLE.toString()).digest('base64');
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Security review · ${title}</title>
<style>${STYLE}</style>
</head>
<body>
<main>
<h1>Security review</h1>
${!only && renderOverview(views)}
${views.map((view) => renderArticle(view, only !== undefined))}
<footer class="muted small">A review cannot show what dormant code would do, or what a skill does when it is not watched.
Characters that cannot be seen are written as escapes, such as ${code('\u202e')}.</footer>
</main>
</body>
</html>
`.toString();
}
