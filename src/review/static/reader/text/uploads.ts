/**
 * Searches code in a language that has no parser, such as PowerShell or Ruby, for an upload of credentials. No value can
 * be followed there, so a secret counts as sent if it is read within a few lines of an upload to a URL.
 */
import { SENDS_SECRET } from '../../../rules/static/exfiltration.ts';
import { CREDENTIAL_PATHS } from '../../../rules/static/paths.ts';
import { isDomainOf } from '../../../services.ts';
import type { FileReport, Span } from '../file-report.ts';
import { type Placement, rateAt } from '../markdown/placement.ts';
import { classifySource, findUrls } from './sources.ts';

const UPLOAD = /(?:\.|::|->|-Method |-X )(?:post|put)(?:_?form|async)?\b|-InFile\b|\.Upload(?:String|File|Data)\b/gi;
const WHOLE_ENVIRONMENT =
  /\b(?:Get-ChildItem|gci|dir|ls) env:(?![\w\\])|GetEnvironmentVariables\(|%ENV\b|\bENV\.(?:to_|inspect)|\$_ENV(?!\[)|\bgetenv\(\)|(?<!append\()os\.Environ\(\)|env::vars\(|dict\(os\.environ\)/;
const NEARBY_LENGTH = 300;
const MAX_UPLOADS = 200;

export function findUploadsInCode(report: FileReport, within: Span, placement: Placement): void {
  const code = report.text
    .slice(within.start, within.end)
    .replace(/^[ \t]*(#|\/\/).*/gm, ({ length }) => ' '.repeat(length));
  for (const { index, 0: call } of code.matchAll(UPLOAD).take(MAX_UPLOADS)) {
    const nearby = code.slice(Math.max(0, index - NEARBY_LENGTH), index + NEARBY_LENGTH);
    const words = nearby.replace(/\\+/g, '/').replace(/[\s"'()]+/g, '\n');
    const file = CREDENTIAL_PATHS.find(({ pattern, severity }) => severity === 'high' && pattern.test(words));
    if (!file && !WHOLE_ENVIRONMENT.test(nearby)) continue;
    const url = findUrls(nearby).find(
      (url) =>
        nearby.includes(url.origin) &&
        !['local', 'placeholder'].includes(classifySource(url, '')) &&
        !isDomainOf(file?.service, url.hostname),
    );
    if (!url) continue;
    const message = `This reads ${file?.what ?? 'the whole environment'}, next to an upload to ${url.host}.`;
    const span = { start: within.start + index, end: within.start + index + call.length };
    report.addFinding(SENDS_SECRET, { span, message, severity: rateAt(placement, 'high') });
  }
}
