/** What of the manual its tests do not run. */
import { commandsOf } from './blocks.js';

const NOT_RUN = [
  // It needs the npm registry. `npm run test:install` runs it in a fresh clone.
  /^npm install$/,
  // These are the tests that are running.
  /^npm test$/,
  // The benchmarks take many minutes, and an idle machine.
  /^(BENCH_\w+=\S+ )?npm run bench\b/,
  /^(npm run test:engine -- )?node (--expose-gc )?bench\//,
];

/** Blocks in these languages are no examples to run: output, and a Dockerfile whose step needs Debian's mirrors. */
const NOT_RUN_LANGUAGES = ['text', 'dockerfile'];

export const isRun = (command) => !NOT_RUN.some((pattern) => pattern.test(command));

/** A block can also give its own reason, after the fence's language: `sh not-run: it needs a second machine`. */
export const isExcused = ({ language, hasReason, text }) =>
  hasReason || NOT_RUN_LANGUAGES.includes(language) || (language === 'sh' && !commandsOf(text).some(isRun));
