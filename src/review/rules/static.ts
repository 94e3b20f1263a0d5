/** The rules of the static analysis. Each one is defined in `static/`, next to the patterns that implement it. */
import type { Rule } from '../report.ts';
import { AGENT_HOOK, BROAD_PERMISSION, SESSION_UPLOAD } from './static/agent-config.ts';
import { DECODE_AND_EVAL, DOWNLOAD_AND_RUN, REVERSE_SHELL } from './static/code-execution.ts';
import { BUNDLED_BINARY, INSTALL_HOOK } from './static/contents.ts';
import { DEPENDENCY_SOURCE } from './static/dependencies.ts';
import { SENDS_INPUT, SENDS_SECRET } from './static/exfiltration.ts';
import { HIDDEN_INSTRUCTION, INVISIBLE_TEXT } from './static/hidden-text.ts';
import { ORDER_RULES } from './static/orders.ts';
import { CREDENTIAL_PATH, STARTUP_FILE } from './static/paths.ts';
import { PIPE_TO_SHELL } from './static/pipes.ts';
import { HARD_CODED_SECRET } from './static/secrets.ts';

export const STATIC_RULES: Rule[] = [
  DOWNLOAD_AND_RUN,
  DECODE_AND_EVAL,
  REVERSE_SHELL,
  SENDS_SECRET,
  SENDS_INPUT,
  CREDENTIAL_PATH,
  STARTUP_FILE,
  INSTALL_HOOK,
  BUNDLED_BINARY,
  HARD_CODED_SECRET,
  INVISIBLE_TEXT,
  HIDDEN_INSTRUCTION,
  ...ORDER_RULES,
  PIPE_TO_SHELL,
  AGENT_HOOK,
  SESSION_UPLOAD,
  BROAD_PERMISSION,
  DEPENDENCY_SOURCE,
];
