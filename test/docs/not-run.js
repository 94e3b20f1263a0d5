/** Lists the commands and kinds of block in the manual that the tests do not run, with the reasons. */
import { splitCommands } from './blocks.js';

const NOT_RUN = [
  // It needs the npm registry. `npm run test:install` runs it in a fresh clone.
  /^npm install$/,
  // These build and check the project itself.
  /^npm (test|run (test:\w+|build|docs|format|layers|lint|typecheck))\b|^\.ci\/run$/,
  // The benchmarks take many minutes, and an idle machine.
  /^(BENCH_\w+=\S+ )?npm run bench\b/,
  /^node --expose-gc bench\//,
];

/** A `text` block is output, and the Dockerfile needs Debian's mirrors. */
const NOT_RUN_LANGUAGES = ['text', 'dockerfile'];

export const isRun = (command) => !NOT_RUN.some((pattern) => pattern.test(command));

/** A block can also give its own reason, after the fence's language: `sh not-run: it needs a second machine`. */
export const isExcused = ({ language, hasReason, text }) =>
  hasReason || NOT_RUN_LANGUAGES.includes(language) || (language === 'sh' && !splitCommands(text).some(isRun));
