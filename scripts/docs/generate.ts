/** `npm run docs` writes the reference pages that are generated from definitions in the code. */
import { writeFileSync } from 'node:fs';
import { generateCliPage } from './cli.ts';
import { generateErrorsPage } from './errors.ts';
import { generateNodeDifferencesPage } from './node-differences.ts';
import { generatePolicyPage } from './policy.ts';
import { generateReviewRulesPage } from './review-rules.ts';

export const GENERATED_PAGES = {
  'docs/reference/cli.md': generateCliPage,
  'docs/reference/errors.md': generateErrorsPage,
  'docs/reference/node-differences.md': generateNodeDifferencesPage,
  'docs/reference/policy.md': generatePolicyPage,
  'docs/reference/review-rules.md': generateReviewRulesPage,
};

if (process.argv[1] === import.meta.filename) {
  for (const [path, generate] of Object.entries(GENERATED_PAGES))
    writeFileSync(new URL(`../../${path}`, import.meta.url), generate());
}
