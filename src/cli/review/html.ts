/** Reviews as one page, which runs nothing and loads nothing. */
import { createHash } from 'node:crypto';
import type { Review, Rule } from '../../review/report.ts';
import { behaviour, changes } from './html/behaviour.ts';
import { coverage, timelines } from './html/coverage.ts';
import { accepted, findings } from './html/findings.ts';
import { html, type Markup } from './html/markup.ts';
import { overview } from './html/overview.ts';
import { badge, code, prose, type Scope } from './html/parts.ts';
import { STYLE } from './html/style.ts';
import { bySeverity, count, describeCoverage, MEANINGS, worstFirst } from './summary.ts';
import { visible } from './visible.ts';

function header(review: Review): Markup {
  const { verdict, skill, folder, digest, declared } = review;
  const gaps = review.coverage.gaps.filter(({ matters }) => matters).length;
  const badges = [
    ...bySeverity(review.findings).map(
      ({ severity, amount }) => amount > 0 && badge(severity, `${amount} ${severity}`),
    ),
    gaps > 0 && badge('incomplete', count(gaps, 'gap')),
  ].filter(Boolean);
  return html`<header class="verdict ${verdict}">
    <p class="word">${verdict}</p>
    <h2>${prose(visible(skill, 120))}</h2>
    <p>${MEANINGS[verdict]}</p>
    ${badges.length > 0 && html`<p>${badges.map((one) => [one, ' '])}</p>`}
    <dl class="small">
      <dt>Folder</dt><dd>${code(folder)}</dd>
      <dt>Digest</dt><dd>${digest === null ? 'None: the skill could not be loaded.' : code(digest, 200)}</dd>
      ${digest !== null && html`<dt>Tier</dt><dd>${code(declared.tier, 40)}</dd>`}
      <dt>Reviewed</dt><dd>${describeCoverage(review.coverage)}</dd>
    </dl>
  </header>`;
}

function article(scope: Scope, isAlone: boolean): Markup {
  return html`<article id="${scope.anchor}">
    ${!isAlone && html`<nav class="small"><a href="#overview">↑ All skills</a></nav>`}
    ${header(scope.review)}
    ${[changes, behaviour, findings, timelines, coverage, accepted].map((part) => part(scope))}
  </article>`;
}

export function toHtml(reviews: Review[], rules: Rule[]): string {
  const scopes = worstFirst(reviews).map((review, index) => ({ review, rules, anchor: `skill-${index}` }));
  const only = reviews.length === 1 ? reviews[0] : undefined;
  const title = only ? `${only.verdict}: ${visible(only.skill, 80)}` : count(reviews.length, 'skill');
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
${!only && overview(scopes)}
${scopes.map((scope) => article(scope, only !== undefined))}
<footer class="quiet small">A review cannot show what dormant code would do, or what a skill does when it is not watched.
Characters that cannot be seen are written as escapes, such as ${code('\u202e')}.</footer>
</main>
</body>
</html>
`.toString();
}
