/** Small HTML components that several sections of the report share. */
import type { Finding, Review, Rule, Severity, Verdict } from '../../report.ts';
import { toVisibleText } from '../visible-text.ts';
import { type Content, html, type Markup } from './markup.ts';

/** One review and its anchor on the page. Anchors are built from positions, because ids and names may repeat. */
export interface ReviewView {
  review: Review;
  rules: Rule[];
  anchor: string;
}

const MAX_ITEMS = 200;
const EXPANDED_ITEMS = 12;

export const badge = (tone: Severity | Verdict | 'new' | 'undeclared', text: string = tone): Markup =>
  html`<span class="badge ${tone}">${text}</span>`;

/** The `<code>` and `<bdi>` elements keep right-to-left text from reordering the words around it. */
export const code = (text: string, limit = 500): Markup => html`<code>${toVisibleText(text, limit)}</code>`;

export const isolatedText = (text: string): Markup => html`<bdi>${text}</bdi>`;

export const section = (title: string, body: Content): Markup => html`<section><h3>${title}</h3>${body}</section>`;

export const omittedNote = (count: number): Content =>
  count > 0 && html`<p class="muted">${count} more left out. <code>--format json</code> lists them all.</p>`;

export function renderList<Item>(items: Item[], show: (item: Item) => Content): Markup {
  if (items.length === 0) return html`<span class="muted">none</span>`;
  const renderRange = (from: number, to: number) =>
    html`<ul>${items.slice(from, to).map((item) => html`<li>${show(item)}</li>`)}</ul>`;
  if (items.length <= EXPANDED_ITEMS) return renderRange(0, EXPANDED_ITEMS);
  return html`${renderRange(0, EXPANDED_ITEMS)}<details><summary>${items.length - EXPANDED_ITEMS} more</summary>
    ${renderRange(EXPANDED_ITEMS, MAX_ITEMS)}${omittedNote(items.length - MAX_ITEMS)}</details>`;
}

export const ruleTitle = ({ rules }: ReviewView, { rule }: Finding): string =>
  rules.find(({ id }) => id === rule)?.title ?? rule;

export const findingAnchor = ({ anchor }: ReviewView, index: number): string => `${anchor}-finding-${index}`;
export const runAnchor = ({ anchor }: ReviewView, index: number): string => `${anchor}-run-${index}`;

export function findingLink(view: ReviewView, id: string): Content {
  const all = [...view.review.findings, ...view.review.accepted];
  const index = all.findIndex((finding) => finding.id === id);
  const finding = all[index];
  if (!finding) return undefined;
  const mark =
    index < view.review.findings.length ? badge(finding.severity) : html`<span class="badge">accepted</span>`;
  return html`${mark} <a href="#${findingAnchor(view, index)}">${ruleTitle(view, finding)}</a>`;
}
