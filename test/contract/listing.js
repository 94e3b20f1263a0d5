/** The listing's format: a `[Section]`, then lines of `owner: name name`, which may go on in indented lines. */
import assert from 'node:assert/strict';

const UPDATE = 'UPDATE_CONTRACT=1 npm test -- test/contract.test.js';
const HEADER = `# The public names. Each must keep working, so none is ever taken out. To add new ones:\n#   ${UPDATE}\n`;

const lineOf = ([owner, name]) => `${owner}: ${name}`;
const lacking = (pairs, others) => [...new Set(pairs.map(lineOf)).difference(new Set(others.map(lineOf)))];

export const union = (one, other) => [...new Map([...one, ...other].map((pair) => [lineOf(pair), pair])).values()];

export function requireSame(listed, found) {
  const problems = [
    ['Released names must keep working, and these are gone. Bring them back, if only as aliases:', listed, found],
    [`These names are new. If they are meant to last, list them with \`${UPDATE}\`:`, found, listed],
  ].flatMap(([advice, pairs, others]) => {
    const lines = lacking(pairs, others);
    return lines.length > 0 ? [advice, ...lines.map((line) => `  ${line}`)] : [];
  });
  if (problems.length > 0) assert.fail(problems.join('\n'));
}

export function parseListing(text) {
  const sections = text.replaceAll('\n    ', ' ').matchAll(/^\[(.+)\]\n((?:.+\n)*)/gm);
  const pairsOf = ([, owner, names]) => names.split(' ').map((name) => [owner, name]);
  return Object.fromEntries(
    sections.map(([, title, lines]) => [title, [...lines.matchAll(/^(.+?): (.+)$/gm)].flatMap(pairsOf)]),
  );
}

function formatSection([title, pairs]) {
  const owners = Map.groupBy(pairs, ([owner]) => owner);
  const lines = [...owners.keys()].sort().map((owner) => {
    const names = owners.get(owner).map(([, name]) => name);
    return `${owner}: ${names.sort().join(' ')}`.replace(/(?=.{117})(.{1,116}[^:]) /g, '$1\n    ');
  });
  return `\n[${title}]\n${lines.join('\n')}\n`;
}

export const formatListing = (listing) => HEADER + Object.entries(listing).map(formatSection).join('');
