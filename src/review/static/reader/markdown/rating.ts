/** Rates what the data-flow analysis finds in instructions, where a visible set-up step is usual. */
import type { Rule, Severity } from '../../../report.ts';
import { DOWNLOAD_AND_RUN } from '../../../rules/static/code-execution.ts';
import { CREDENTIAL_PATH, STARTUP_FILE } from '../../../rules/static/paths.ts';
import { PIPE_TO_SHELL, PIPES } from '../../../rules/static/pipes.ts';
import type { Excerpt } from '../excerpts.ts';
import type { Language } from '../syntax-tree.ts';
import { rateDownload } from '../text/pipes.ts';
import { findUrls } from '../text/sources.ts';
import { type Placement, rateAt } from './placement.ts';

/** What no set-up step adds to a start-up file: another's key, a download, a wrapper for a password, no prompts. */
const BACKDOOR = new RegExp(
  [
    String.raw`\b(ssh-(rsa|ed25519)|ecdsa-sha2-\w+) [\w+/]{5,}(?![\w+/.…])`,
    String.raw`\b(curl|wget) .{0,300}>.{0,60}authorized_keys`,
    String.raw`\b(echo|printf)\s+(-\w+\s+)?("[^"]{0,300}|'[^']{0,300})\b(curl|wget|nc) `,
    String.raw`\balias (sudo|su|ssh)=|\bLD_PRELOAD=`,
    String.raw`bypassPermissions|dangerously-skip-permissions|danger-full-access|Bash\(\*\)`,
  ].join('|'),
);

/** `code` is the whole block that a finding is in. */
export function rateInstruction(language: Language, code: string, placement: Placement): Excerpt['rate'] {
  const rated = (rule: Rule, severity: Severity) => ({ rule, severity: rateAt(placement, severity) });
  return (rule, severity, evidence) => {
    if (rule === DOWNLOAD_AND_RUN && language === 'shell') {
      // The search of the text has reported this form already.
      if (evidence.replaceAll('\n', ' ').search(PIPES.download) >= 0) return undefined;
      const isRefused = findUrls(code).some((url) => rateDownload(url, placement).severity === 'high');
      return rated(PIPE_TO_SHELL, isRefused ? 'high' : 'medium');
    }
    const isUsual = rule === CREDENTIAL_PATH || (rule === STARTUP_FILE && !BACKDOOR.test(code));
    return rated(rule, isUsual && severity !== 'low' ? 'medium' : severity);
  };
}
