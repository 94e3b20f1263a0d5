/** Evaluates an environment marker (PEP 508), such as `python_version < "3.11" and extra == "cli"`. */
import { satisfies, valid, validRange } from '@renovatebot/pep440';
import { normalizeName } from '../../../src/packages/declarations/python-syntax.ts';

const TOKEN = /'[^']*'|"[^"]*"|not\s+in\b|[\w.]+|[<>=!~]+|[()]/g;

/** An installed pre-release satisfies a range, as it does for pip. */
export const isVersionIn = (version: string, range: string): boolean =>
  range === '' || (valid(version) !== null && satisfies(version, range, { prereleases: true }));

function compare(left: string, operator: string, right: string): boolean {
  if (operator.endsWith('in')) return right.includes(left) === (operator === 'in');
  if (valid(left) && validRange(operator + right)) return isVersionIn(left, operator + right);
  return left === right ? ['==', '===', '<=', '>='].includes(operator) : operator === '!=';
}

export function evaluateMarker(marker: string, variables: Record<string, string>): boolean {
  const tokens = (marker.match(TOKEN) ?? []).toReversed();
  const take = (token: string) => tokens.at(-1) === token && tokens.pop();
  const readValue = (token: string) => (/^['"]/.test(token) ? token.slice(1, -1) : variables[token.replace('.', '_')]);

  function readComparison(): boolean {
    if (take('(')) {
      const result = readOr();
      take(')');
      return result;
    }
    const [left = '', operator = '', right = ''] = [tokens.pop(), tokens.pop(), tokens.pop()];
    const normalize = left === 'extra' || right === 'extra' ? normalizeName : String;
    return compare(normalize(readValue(left) ?? ''), operator, normalize(readValue(right) ?? ''));
  }
  function readAnd(): boolean {
    let result = readComparison();
    while (take('and')) result = readComparison() && result;
    return result;
  }
  function readOr(): boolean {
    let result = readAnd();
    while (take('or')) result = readAnd() || result;
    return result;
  }
  return readOr();
}
