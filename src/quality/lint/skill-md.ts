/** Checks a skill against the Agent Skills format (agentskills.io/specification), which other products rely on. */
import { basename, join, resolve } from 'node:path';
import { isValidYaml } from '../../skill/lenient-yaml.ts';
import { isMap, type ManifestFields, readFields } from '../../skill/manifest-parser.ts';
import type { Skill } from '../../skill/skill.ts';
import { MB } from '../../units.ts';
import { parseYaml } from '../../yaml.ts';
import { truncate } from '../truncate.ts';
import { checkLinks } from './links.ts';
import { formatNames, type LintProblem, problem } from './problem.ts';

const FRONTMATTER_KEYS = ['name', 'description', 'license', 'compatibility', 'metadata', 'allowed-tools'];
const MAX_LENGTHS = { name: 64, description: 1024, compatibility: 500 };
const MAX_LINES = 500;
const MAX_READ_BYTES = 1 * MB;
const FRONTMATTER = /^---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;

const findStandardKey = (key: string) =>
  FRONTMATTER_KEYS.find((known) => known === key.toLowerCase().replaceAll('_', '-'));

function* checkText(fields: ManifestFields, key: keyof typeof MAX_LENGTHS): Generator<LintProblem> {
  const value = fields[key];
  const hint = `Give "${key}" a text of 1 to ${MAX_LENGTHS[key]} characters.`;
  // YAML parses a name such as 2048 as a number.
  const length = ['string', 'number'].includes(typeof value) ? [...String(value).trim()].length : 0;
  if (value === undefined) yield problem(key, `The frontmatter of SKILL.md has no "${key}".`, hint);
  else if (length === 0) yield problem(key, `"${key}" is empty, or is not a text.`, hint);
  else if (length > MAX_LENGTHS[key]) yield problem(key, `"${key}" has ${length} characters.`, hint);
}

/** The loader restores a description that YAML reads as something else, but other products do not. */
function* checkDescription(fields: ManifestFields, yaml: string): Generator<LintProblem> {
  const document = isValidYaml(yaml) ? parseYaml(yaml, { uniqueKeys: false, logLevel: 'error' }) : undefined;
  const strict = document?.has('description') ? document.get('description') : fields.description;
  yield* checkText({ description: strict ?? (fields.description && '') }, 'description');
  if (typeof strict === 'string' && strict !== fields.description)
    yield problem('loader', `Other products read the description as "${truncate(strict)}".`, 'Put it in quotes.');
}

function* checkName(rawName: unknown, dirs: string[]): Generator<LintProblem> {
  const name = ['string', 'number'].includes(typeof rawName) ? String(rawName).trim().normalize('NFKC') : '';
  if (!name) return;
  const shown = `The name "${truncate(name)}"`;
  if (name !== name.toLowerCase() || name.split(/[.-]/).some((word) => !/^[\p{L}\p{M}\p{N}]+$/u.test(word))) {
    const hint = 'Use lower-case letters and digits, with single hyphens between words.';
    yield problem('name', `${shown} is not in the form that the Agent Skills format requires.`, hint);
  } else if (name.includes('.')) {
    const hint = "Put the dotted name in skill.yaml, and the folder's name in SKILL.md.";
    yield problem('name-portable', `${shown} has a namespace, which the Agent Skills format does not allow.`, hint);
  } else if (/[^a-z0-9-]/.test(name)) {
    const hint = 'For those, use a name of a-z, 0-9 and hyphens.';
    yield problem('name-portable', `${shown} has letters outside ASCII, which some products reject.`, hint);
  }
  // A namespaced skill may use any folder layout.
  if (dirs[0] && !name.includes('.') && !dirs.some((folder) => folder.normalize('NFKC') === name))
    yield problem('name-folder', `${shown} is not that of its folder, "${dirs[0]}".`, 'Rename one of them.');
}

function* checkKeys(fields: ManifestFields, yaml: string): Generator<LintProblem> {
  const unknown = Object.keys(fields).filter((key) => !findStandardKey(key));
  if (unknown.length > 0) {
    const message = `The frontmatter has keys that the Agent Skills format does not allow: ${formatNames(unknown)}.`;
    yield problem('frontmatter-keys', message, 'Move them to skill.yaml.');
  }
  // The loader normalizes the spelling of keys, so misspellings must be found in the raw YAML.
  const misspelt = (yaml.match(/^[\w-]+(?=:)/gm) ?? []).filter(
    (key) => findStandardKey(key) && !FRONTMATTER_KEYS.includes(key),
  );
  if (misspelt.length > 0)
    yield problem(
      'frontmatter-keys',
      `Other products do not know ${formatNames(misspelt)}.`,
      `Write ${FRONTMATTER_KEYS.join(', ')}.`,
    );
}

function* checkTypes({ license, allowed_tools, metadata = {} }: ManifestFields): Generator<LintProblem> {
  const inner = Object.entries(isMap(metadata) ? metadata : {}).map(([key, value]) => [`metadata.${key}`, value]);
  const nonStrings = [['license', license], ['allowed-tools', allowed_tools], ...inner]
    .filter(([, value]) => value !== undefined && typeof value !== 'string')
    .map(([key]) => String(key));
  if (!isMap(metadata)) yield problem('field-type', '"metadata" is not a map.', 'Make it a map from keys to strings.');
  if (nonStrings.length > 0) {
    const message = `The Agent Skills format wants a string for ${formatNames(nonStrings)}.`;
    yield problem('field-type', message, 'Write one string in quotes, or move the field to skill.yaml.');
  }
}

/** `path` is the path that the caller gave. It may be a symlink whose name differs from that of the skill's folder. */
export function* checkFormat(skill: Skill, path: string): Generator<LintProblem> {
  const { location, snapshot, manifest } = skill;
  const { folder, home = '' } = location.folder === undefined ? { folder: '' } : location;
  const found = [...snapshot.files].find(
    ([name]) => name.startsWith(home) && /^skill\.md$/i.test(name.slice(home.length)),
  );
  if (!folder || !found) {
    const hint = 'Put it in a folder with a SKILL.md whose frontmatter has a name and a description.';
    yield problem('skill-md', 'It has no SKILL.md, so other products cannot load it.', hint);
    yield* checkName(manifest.fields.name, []);
    if (!manifest.description)
      yield problem('description', 'It has no description.', 'Say in "description" what it does, and when to use it.');
    return;
  }

  const [file, { bytes }] = [found[0].slice(home.length), found[1]];
  if (file !== 'SKILL.md') yield problem('skill-md', `Other products may not find ${file}.`, 'Rename it to SKILL.md.');
  const text = new TextDecoder().decode(bytes.subarray(0, MAX_READ_BYTES)).replace(/\r\n?/g, '\n');
  const [head = '', yaml] = FRONTMATTER.exec(text) ?? [];
  if (yaml === undefined) {
    const hint = 'Start it with a line "---", then its name and description, then another line "---".';
    yield problem('frontmatter', `${file} does not start with frontmatter.`, hint);
  } else {
    // Read the frontmatter again, because the manifest's fields have been merged with skill.yaml.
    const fields = readFields(file, bytes);
    yield* checkText(fields, 'name');
    yield* checkName(fields.name, [basename(join(folder, home)), basename(resolve(path))]);
    yield* checkDescription(fields, yaml);
    if (fields.compatibility !== undefined) yield* checkText(fields, 'compatibility');
    yield* checkKeys(fields, yaml);
    yield* checkTypes(fields);
  }
  if (text.trimEnd().split('\n', MAX_LINES + 1).length > MAX_LINES) {
    const hint = 'An agent reads all of it at once. Move the details to files that it links to.';
    yield problem('body-length', `${file} has more than ${MAX_LINES} lines.`, hint);
  }
  yield* checkLinks(text.slice(head.length), home, [...snapshot.files.keys()]);
}
