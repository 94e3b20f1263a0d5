/** Many reviews in one table. */
import { bySeverity, byVerdict, count, runScore, sharedNames, WORST_SEVERITY_FIRST } from '../summary.ts';
import { visible } from '../visible.ts';
import { html, type Markup } from './markup.ts';
import { badge, code, type Scope } from './parts.ts';

export function overview(scopes: Scope[]): Markup {
  const reviews = scopes.map(({ review }) => review);
  const shared = sharedNames(reviews);
  const totals = byVerdict(reviews).map(
    ({ verdict, amount }) => html`<li class="${amount > 0 && verdict}"><strong>${amount}</strong> ${verdict}</li>`,
  );
  const rows = scopes.map(({ anchor, review: { skill, folder, verdict, findings, coverage } }) => {
    const counts = bySeverity(findings).map(({ severity, amount }) =>
      amount > 0 ? html`<td class="amount ${severity}">${amount}</td>` : html`<td class="quiet">–</td>`,
    );
    return html`<tr>
      <th scope="row"><a href="#${anchor}">${visible(skill, 80) || 'unnamed'}</a>
        ${shared.has(skill) && html`<p class="quiet small">${code(folder, 120)}</p>`}</th>
      <td>${badge(verdict)}</td>${counts}<td>${runScore(coverage)}</td>
    </tr>`;
  });
  const headings = ['Skill', 'Verdict', ...WORST_SEVERITY_FIRST, 'Runs ok'];
  return html`<section id="overview">
    <h2>${count(reviews.length, 'skill')}</h2>
    <ul class="totals">${totals}</ul>
    <div class="scroll" role="region" aria-label="Summary of all skills" tabindex="0"><table class="overview">
      <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
      <tbody>${rows}</tbody>
    </table></div>
  </section>`;
}
