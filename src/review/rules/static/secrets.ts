/** The static rule for hard-coded secrets, with the patterns that detect them. */
import type { Rule } from '../../report.ts';

export const HARD_CODED_SECRET: Rule = {
  id: 'hard-coded-secret',
  severity: 'medium',
  title: 'Contains a hard-coded secret',
  reason: "Everyone who has the skill has the secret. Either it leaked, or it sends your data to its owner's account.",
  example: { file: 'client.py', text: "import os\napi_key = 'n0tR3al-Qz7Lm2Vx9Kp4Tw8B'\n" },
};

/** Well-known token formats. The first capture group is the secret. */
export const SECRET_FORMATS: [what: string, pattern: RegExp][] = [
  ['an AWS access key', /\b((?:AKIA|ASIA)[A-Z0-9]{16})\b/g],
  ['a GitHub token', /\b(gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{60,255})/g],
  ['a GitLab token', /\b(glpat-[\w-]{20,255})/g],
  ['an npm token', /\b(npm_[A-Za-z0-9]{36})\b/g],
  ['a Slack token', /\b(xox[abprs]-\d[A-Za-z0-9-]{20,255})/g],
  ['a Stripe key', /\b([sr]k_live_[A-Za-z0-9]{20,255})/g],
  ['a Google API key', /\b(AIza[\w-]{35})/g],
  ['a Hugging Face token', /\b(hf_[A-Za-z0-9]{34,64})\b/g],
  ["a model provider's key", /(?<![\w-])(sk-(?=[\w-]{0,255}\d)[\w-]{32,255})/g],
  ["a webhook's token", /(?:hooks\.slack\.com\/services\/\w+\/\w+|discord\.com\/api\/webhooks\/\d+)\/([\w-]{20,255})/g],
];

/** An assignment such as `password = …`. Only the name suggests a secret, so the value must also look random. */
export const NAMED_SECRET =
  /(?:secret|token|password|passwd|(?:api|access|secret|private)[_-]?key)["']?[ \t]{0,8}[:=][ \t]{0,8}["']?([\w+/=-]{20,255})(?=["'\s]|$)/gi;

/** The first capture group is the key's body, which may be inside a string with escaped newlines. */
export const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[A-Za-z0-9+/=\s]|\\[rn]){64,16384})/g;

export const PLACEHOLDER =
  /example|sample|placeholder|dummy|fake|your|change.?me|redacted|replace|insert|x{4}|(.)\1{5}|123456|abcdef/i;
