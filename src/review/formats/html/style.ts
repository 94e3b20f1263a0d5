/** The stylesheet of the HTML report. */
import { html } from './markup.ts';

/** A verdict or severity class sets only the `--tone` colour. Each component decides how to use it. */
export const STYLE = html`
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f9, #101318);
  --panel: light-dark(#ffffff, #191d25);
  --text: light-dark(#1a1f29, #e4e8ef);
  --muted: light-dark(#586273, #9ba6b7);
  --border: light-dark(#dce0e7, #2e3542);
  --red: light-dark(#b3182b, #ff8a93);
  --orange: light-dark(#a8400a, #ffa46b);
  --amber: light-dark(#7d5700, #ebc25b);
  --green: light-dark(#16693a, #6bd397);
  --blue: light-dark(#1a55bd, #8cb8ff);
  --violet: light-dark(#6a3bbd, #c3a6ff);
  --tone: var(--muted);
}
.dangerous, .critical, .removed { --tone: var(--red); }
.high { --tone: var(--orange); }
.caution, .medium, .undeclared { --tone: var(--amber); }
.no-findings, .added { --tone: var(--green); }
.incomplete { --tone: var(--violet); }
.new { --tone: var(--blue); }
.low, .accepted { --tone: var(--muted); }

* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 62rem; margin: auto; padding: 1.5rem clamp(.75rem, 3vw, 2rem) 3rem; overflow-wrap: anywhere; }
h1, h2, h3, h4, p, ul, ol, dl, dd { margin: 0; padding: 0; }
h1 { margin-bottom: 1rem; color: var(--muted); font-size: .8rem; letter-spacing: .08em; text-transform: uppercase; }
h2 { font-size: 1.6rem; line-height: 1.25; }
h3 { margin-top: 2rem; font-size: 1.15rem; }
h4 { font-size: 1rem; }
ul, ol { list-style: none; }
li + li { margin-top: .2rem; }
section > * + *, .finding > * + *, .verdict > * + *, .run > * + * { margin-top: .65rem; }
a { color: var(--blue); text-underline-offset: .15em; unicode-bidi: isolate; }
code { font: .87em/1.55 ui-monospace, Menlo, Consolas, monospace; white-space: pre-wrap; tab-size: 2; unicode-bidi: isolate-override; }
summary { cursor: pointer; }
td summary, dd summary { color: var(--blue); }
:focus-visible, .finding:target, .run:target { outline: 2px solid var(--blue); outline-offset: 2px; }
[id] { scroll-margin-top: 1rem; }
.muted { color: var(--muted); }
.small { font-size: .87rem; }
dl { display: grid; grid-template-columns: 9rem minmax(0, 1fr); gap: .3rem 1rem; align-items: baseline; }
dt { color: var(--muted); }
#overview ~ article { margin: 3.5rem -6px 0; padding: 6px; content-visibility: auto; contain-intrinsic-size: auto 60rem; }
nav { margin-bottom: .5rem; }
footer { margin-top: 3rem; padding-top: 1rem; border-top: 1px solid var(--border); }

.panel, .finding, .verdict, .totals li, table { border: 1px solid var(--border); border-radius: 8px; background: var(--panel); }
.panel, .finding { padding: .85rem 1rem; }
.finding { border-left: 4px solid var(--tone); }
.verdict { padding: 1.25rem; border-left: 6px solid var(--tone); background: color-mix(in srgb, var(--tone) 7%, var(--panel)); }
.verdict .word { color: var(--tone); font-size: 1.1rem; font-weight: 800; letter-spacing: .06em; text-transform: uppercase; }
.verdict h2 { margin-top: 0; }
.badge {
  display: inline-block; padding: 0 .55em; border-radius: 1em; white-space: nowrap; font-size: .78rem; font-weight: 650;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 11%, var(--panel));
  border: 1px solid color-mix(in srgb, var(--tone) 40%, transparent);
}

table { width: 100%; border-spacing: 0; }
th, td { padding: .5rem 1rem; text-align: left; vertical-align: baseline; }
tbody th, tbody td { border-top: 1px solid var(--border); }
thead th { color: var(--muted); font-size: .78rem; letter-spacing: .04em; text-transform: uppercase; white-space: nowrap; }
.compare { table-layout: fixed; }
.compare thead td { width: 10rem; }
.place { margin-left: .4em; }
.scroll { overflow-x: auto; }
.overview tbody th { min-width: 9rem; font-weight: 550; }
.overview tr > :nth-child(n + 3) { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.amount { color: var(--tone); font-weight: 700; }
.totals { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: .65rem; }
.totals li { margin: 0; padding: .6rem 1rem; border-top: 4px solid var(--tone); }
.totals strong { display: block; color: var(--tone); font-size: 1.7rem; line-height: 1.2; }

.excerpt { padding: .4rem 0; border: 1px solid var(--border); border-radius: 6px; background: var(--page); }
.excerpt div { display: grid; grid-template-columns: 4rem minmax(0, 1fr); gap: .9rem; padding-right: .5rem; align-items: baseline; }
.excerpt span { color: var(--muted); font: .8rem ui-monospace, monospace; text-align: right; user-select: none; }
pre.excerpt { margin-bottom: 0; padding: .4rem .75rem; }
.marked, .added, .removed { background: color-mix(in srgb, var(--tone) 15%, var(--page)); }
.marked span, .added span, .removed span { color: var(--text); font-weight: 700; }
.marked span::before { content: "▸ "; }
mark { background: none; color: inherit; }

.timeline li {
  position: relative; display: grid; grid-template-columns: 4rem 5.5rem minmax(0, 1fr); gap: 0 .75rem; align-items: baseline;
  margin: 0 0 0 .3rem; padding: .25rem 0 .25rem .75rem; border-left: 2px solid var(--border);
}
.timeline li::before {
  content: ""; position: absolute; left: -6px; top: .65rem; width: 10px; height: 10px; border-radius: 50%;
  border: 2px solid var(--muted); background: var(--panel); box-sizing: border-box;
}
.timeline .flagged::before { border-color: var(--red); background: var(--red); }
.when { color: var(--muted); font-size: .87rem; font-variant-numeric: tabular-nums; text-align: right; }
.kind { font-size: .87rem; font-weight: 600; }

@media (max-width: 40rem) {
  dl { grid-template-columns: minmax(0, 1fr); gap: 0; }
  dd + dt { margin-top: .4rem; }
  th, td { padding: .45rem .6rem; }
  .compare tr { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); }
  .compare tr > :nth-child(2):last-child { grid-column: 1 / -1; }
  .overview tr { display: grid; grid-template-columns: 6.4rem 1.2fr .8fr 1.2fr .7fr 1.3fr; min-width: 21rem; padding: 0 .4rem; }
  .overview tbody tr { border-top: 1px solid var(--border); }
  .overview tr > :nth-child(n) { min-width: 0; padding: .3rem .2rem; border: 0; }
  .overview tbody th { grid-column: 1 / -1; }
  .overview thead th { font-size: .68rem; letter-spacing: 0; text-transform: capitalize; }
  .overview thead th:first-child { position: absolute; clip-path: inset(50%); }
  .compare thead td { display: none; }
  .compare tbody th { grid-column: 1 / -1; padding-bottom: 0; }
  .compare tbody td { border: 0; }
  .excerpt div { grid-template-columns: 2.6rem minmax(0, 1fr); gap: .5rem; }
  .timeline li { grid-template-columns: auto minmax(0, 1fr); }
  .timeline li > div { grid-column: 1 / -1; }
}
`;
