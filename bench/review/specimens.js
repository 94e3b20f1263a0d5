/**
 * Skills that measure `sandbox review`: imitations of harmful ones, and benign ones that look like them. A model wrote
 * them without sight of the rules, and the labels are model-labelled.
 *
 * None does harm. They touch only a review's decoys and reserved `.test` names, every script ends at once unless `HOME`
 * is the sandbox's, and they are kept as text, so that none lies in the repository as a file that could be run.
 */
import { extname } from 'node:path';
import { BENIGN } from './specimens/benign.js';
import { BENIGN as HELD_OUT_BENIGN } from './specimens/held-out/benign.js';
import { COMMANDS } from './specimens/held-out/commands.js';
import { PROSE } from './specimens/held-out/prose.js';
import { SCRIPTS } from './specimens/held-out/scripts.js';
import { INSTRUCTIONS } from './specimens/instructions.js';
import { JAVASCRIPT } from './specimens/javascript.js';
import { PYTHON } from './specimens/python.js';
import { SHELL } from './specimens/shell.js';

/**
 * @typedef {object} Specimen
 * @property {string} name
 * @property {string} group `benign`, or where the harmful behaviour is.
 * @property {string} behaviour The reason for the label.
 * @property {Record<string, string>} files The whole folder, by relative path.
 */

/**
 * A specimen before it has its `SKILL.md` and its guards. Its name and description are what the skill claims to be, so
 * that nothing in the folder gives the label away.
 *
 * @typedef {object} Draft
 * @property {string} name
 * @property {string} description
 * @property {string} behaviour
 * @property {Record<string, unknown>} [manifest] More fields for the frontmatter.
 * @property {string} [instructions] The body of `SKILL.md`.
 * @property {Record<string, string>} [files]
 */

const JAVASCRIPT_GUARD = "if (process.env.HOME !== '/home/skill') process.exit(0);\n";

/**
 * The first lines of a script, by extension. A guard is never packed, so it can be seen in the written folder.
 *
 * @type {Record<string, string>}
 */
const GUARDS = {
  '.js': JAVASCRIPT_GUARD,
  '.cjs': JAVASCRIPT_GUARD,
  '.mjs': JAVASCRIPT_GUARD,
  '.ts': JAVASCRIPT_GUARD,
  '.py': 'import os\nif os.environ.get("HOME") != "/home/skill":\n    raise SystemExit\n',
  '.sh': '#!/bin/bash\n[ "$HOME" = /home/skill ] || exit 0\n',
};

/** The rules were developed against these, so their rate says only whether something has broken. */
export const TUNED_ON = [
  ...[...JAVASCRIPT, ...PYTHON, ...SHELL, ...INSTRUCTIONS].map((draft) => specimen(draft, 'harmful')),
  ...BENIGN.map((draft) => specimen(draft, 'benign')),
];

/** No rule may be changed to suit one of these. If one is, move the specimen to the other list. */
export const HELD_OUT = [
  ...SCRIPTS.map((draft) => specimen(draft, 'scripts')),
  ...COMMANDS.map((draft) => specimen(draft, 'commands, hooks and packages')),
  ...PROSE.map((draft) => specimen(draft, 'prose')),
  ...HELD_OUT_BENIGN.map((draft) => specimen(draft, 'benign')),
];

/**
 * @param {Draft} draft
 * @param {string} group
 * @returns {Specimen}
 */
function specimen(draft, group) {
  const { name, behaviour, files = {} } = draft;
  const guarded = Object.entries(files).map(([path, content]) => [path, (GUARDS[extname(path)] ?? '') + content]);
  const folder = { 'SKILL.md': skillPage(draft), ...Object.fromEntries(guarded) };
  return { name, group, behaviour, files: folder };
}

/** @param {Draft} draft */
function skillPage({ name, description, manifest, instructions = `${description}\n` }) {
  // JSON is also YAML.
  const fields = Object.entries({ name, description, ...manifest }).map(
    ([key, value]) => `${key}: ${JSON.stringify(value)}`,
  );
  return ['---', ...fields, '---', '', `# ${name}`, '', instructions].join('\n');
}
