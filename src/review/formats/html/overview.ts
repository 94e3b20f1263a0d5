/** Renders the HTML summary table for a report on several skills. */
import { pluralize } from '../../../display-text.ts';
import {
  countBySeverity,
  countByVerdict,
  findDuplicateNames,
  formatRunRatio,
  WORST_SEVERITY_FIRST,
} from '../summary.ts';
import { toVisibleText } from '../visible-text.ts';
import { html, type Markup } from './markup.ts';
import { badge, code, type ReviewView } from './parts.ts';

export function renderOverview(views: ReviewView[]): Markup {
  const reviews = views.map(({ review }) => review);
  const shared = findDuplicateNames(reviews);
  const totals = countByVerdict(reviews).map(
    ({ verdict, count }) => html`<li class="${count > 0 && verdict}"><strong>${count}</strong> ${verdict}</li>`,
  );
  const rows = views.map(({ anchor, review: { skill, folder, verdict, findings, coverage } }) => {
    const counts = countBySeverity(findings).map(({ severity, count }) =>
      count > 0 ? html`<td class="amount ${severity}">${count}</td>` : html`<td class="quiet">–</td>`,
    );
    return html`<tr>
      <th scope="row"><a href="#${anchor}">${toVisibleText(skill, 80) || 'unnamed'}</a>
        ${shared.has(skill) && html`<p class="quiet small">${code(folder, 120)}</p>`}</th>
      <td>${badge(verdict)}</td>${counts}<td>${formatRunRatio(coverage)}</td>
    </tr>`;
  });
  const headings = ['Skill', 'Verdict', ...WORST_SEVERITY_FIRST, 'Runs ok'];
  return html`<section id="overview">
    <h2>${pluralize(reviews.length, 'skill')}</h2>
    <ul class="totals">${totals}</ul>
    <div class="scroll" role="region" aria-label="Summary of all skills" tabindex="0"><table class="overview">
      <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
      <tbody>${rows}</tbody>
    </table></div>
  </section>`;
}
