/** Finds the skills with scripts under some folders, and the commands that their SKILL.md gives for those scripts. */
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';

/**
 * @typedef {{ name: string, folder: string, digest: string, scripts: string[] }} Skill
 * @typedef {{ text: string, script: string, word: string }} Command `word` is how `text` names the file `script`.
 */

const SCRIPT = /\.(py|sh|js|mjs|cjs|ts)$/;
const RUNNER = /^(python[\d.]*|node|bash|sh|bun|deno|uv|npx|tsx|ts-node)$/;
const FENCE = /^[ \t>]*```[^\n]*\n([\s\S]*?)^[ \t>]*```|`([^`\n]+)`/gm;
/** A line, with its continuation lines and its here-document. */
const LINE = /^(?:.*\\\n)*(?:.*<< ?['"]?(\w+)['"]?.*\n[\s\S]*?^\1$|.+)/gm;

/** @param {string} folder */
export const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();

/** @param {string | Buffer} data */
export const sha256 = (data) => createHash('sha256').update(data).digest('hex');

/**
 * In the order of a draw with this seed. A skill keeps its place among the others when more folders are added.
 * @param {string[]} roots
 * @param {string} seed
 * @returns {Skill[]}
 */
export function drawSkills(roots, seed) {
  /** @param {Skill} skill */
  const lot = ({ digest }) => sha256(`${seed} ${digest}`);
  return [...new Set(roots.flatMap((root) => filesIn(root).map((file) => resolve(root, file))))]
    .filter((file) => basename(file) === 'SKILL.md')
    .map((manifest) => {
      const folder = resolve(manifest, '..');
      const files = filesIn(folder);
      const digest = sha256(files.map((file) => `${sha256(readFileSync(join(folder, file)))} ${file}\n`).join(''));
      const scripts = files.filter((file) => SCRIPT.test(file));
      return { name: basename(folder), folder, digest: digest.slice(0, 32), scripts };
    })
    .filter(({ scripts }) => scripts.length > 0)
    .sort((a, b) => lot(a).localeCompare(lot(b)));
}

/**
 * @param {string} text
 * @param {string[]} scripts
 * @returns {Command[]} One, or none where the text only mentions a script, as a list of files does.
 */
function asCommand(text, scripts) {
  for (const part of text.replaceAll('\\\n', ' ').split(/\||&&|;|\$\(/)) {
    const words = part
      .trim()
      .replace(/^((\w+=\S*|nohup)\s+)+/, '')
      .replace(/["']/g, '')
      .split(/\s+/);
    const [first = '', second = ''] = words;
    const hasRunner = RUNNER.test(first);
    if (!hasRunner && !first.startsWith('./') && !/^[-<[\w$/.~{]/.test(second)) continue;
    for (const word of hasRunner ? words.slice(1) : [first]) {
      const path = word.replaceAll('\\', '/');
      const named = scripts.filter((script) => basename(script) === basename(path));
      const script = named.find((one) => path.endsWith(one)) ?? named[0];
      if (script !== undefined) return [{ text, script, word }];
    }
  }
  return [];
}

/**
 * In the order of SKILL.md, without those that ask for help. The product's own parser is not used, so that a command
 * that it cannot read is still measured.
 * @param {Skill} skill
 */
export function documentedCommands({ folder, scripts }) {
  const manual = readFileSync(join(folder, 'SKILL.md'), 'utf8').replaceAll('\r\n', '\n');
  return [...manual.matchAll(FENCE)]
    .flatMap(([, block, span]) => (block ?? span ?? '').match(LINE) ?? [])
    .flatMap((line) => asCommand(line.trim().replace(/^\$ /, ''), scripts))
    .filter(({ text }) => !/\s(--help|-h)\b/.test(text));
}
