/** Lists the commands of a skill's instructions, in the order in which an agent would meet them. */
import { posix } from 'node:path';
import { pluralize } from '../../../display-text.ts';
import { tryOrUndefined } from '../../../errors.ts';
import { getHome } from '../../../skill/folder-names.ts';
import type { Skill } from '../../../skill/skill.ts';
import type { CoverageGap } from '../../report.ts';
import { SHELL_LANGUAGE, type Snippet } from '../../static/protocol.ts';
import { commandFromCode } from './code-snippets.ts';
import type { DocumentedCommand, FilledCommand } from './command.ts';
import { commandsFromHooks, commandsFromJsonHooks } from './hooks.ts';
import { ShellSnippetReader } from './shell-snippets.ts';
import { type Documents, SkillIndex } from './skill-index.ts';

const MAX_DOCUMENTS = 50;
/** Of the code that is split into commands, and of the commands that are then filled in. */
const MAX_PARSED_LENGTH = 300_000;
const MAX_CANDIDATES = 1000;
/** Of all `hooks.json` files together. */
const MAX_HOOK_BYTES = 100_000;
/** Commands that differ only in their values show little that is new. */
const MAX_WITH_SAME_SHAPE = 2;

const isShell = ({ language }: Snippet) => SHELL_LANGUAGE.test(language);

/** Returns SKILL.md and the documents that it leads to, by a link or by naming them or their folder. */
function listLinkedDocuments(index: SkillIndex): Set<string> {
  const { skill, files, documents } = index;
  const isInstructions = (path: string) => path.toLowerCase() === `${getHome(skill).toLowerCase()}skill.md`;
  const linked = new Set(files.byPath.keys().filter(isInstructions));
  // Iterating over a set also visits the paths that are added meanwhile.
  for (const path of linked) {
    const names = index.read(path).match(/(?<![\p{L}\d_./-])[\p{L}\d_./-]{1,200}\.(?:md|mdx|txt)\b/giu) ?? [];
    const links = documents.get(path)?.links.map((link) => tryOrUndefined(() => decodeURI(link)) ?? link) ?? [];
    for (const name of new Set([...names, ...links].slice(0, 1000))) {
      const relative = posix.join(posix.dirname(path), name);
      const target = files.has(relative) ? relative : name.includes('//') ? undefined : files.findByEnding(name);
      if (!target || !/\.(md|mdx|txt)$/i.test(target) || linked.has(target)) continue;
      if (linked.size < MAX_DOCUMENTS) linked.add(target);
      else if (documents.get(target)?.snippets.some(isShell)) index.pastLimits.add(target);
    }
  }
  return linked;
}

function* readDocuments(index: SkillIndex): Generator<DocumentedCommand> {
  const { skill, documents, files } = index;
  const linked = listLinkedDocuments(index);
  const [instructions = 'SKILL.md'] = linked;
  for (const hook of commandsFromHooks({ hooks: skill.manifest.fields.hooks }, instructions, index))
    yield { ...hook, file: instructions, line: 1, isAutomatic: true };
  let hookBytesLeft = MAX_HOOK_BYTES;
  for (const file of files.findByName('hooks.json')) {
    hookBytesLeft -= files.byPath.get(file)?.bytes.length ?? 0;
    if (hookBytesLeft < 0) index.pastLimits.add(file);
    else
      for (const hook of commandsFromJsonHooks(index.read(file), file, index))
        yield { ...hook, file, line: 1, isAutomatic: true };
  }

  const budget = { length: MAX_PARSED_LENGTH };
  // An agent is not sent to the other documents, but they may be the only ones that show how a script is used.
  for (const file of new Set([...linked, ...documents.keys().take(MAX_DOCUMENTS)])) {
    const role = file === instructions ? 'instructions' : linked.has(file) ? 'linked' : 'unlinked';
    const shell = new ShellSnippetReader(index, role, budget);
    for (const snippet of documents.get(file)?.snippets ?? []) {
      const { code, language, line } = snippet;
      if (budget.length < 0) break;
      const example = commandFromCode(code, language, index);
      if (example) yield { ...example, written: code, file, line };
      const hooks = language === 'json' && code.includes('"hooks"') ? commandsFromJsonHooks(code, file, index) : [];
      if (example || hooks.length > 0) budget.length -= code.length;
      for (const hook of hooks) if (hook.scripts.length > 0) yield { ...hook, file, line };
      for (const command of example ? [] : shell.read(snippet)) yield { ...command, file };
    }
    const { snippets = [], hasMoreCommands } = documents.get(file) ?? {};
    if (role !== 'unlinked' && (hasMoreCommands || (budget.length < 0 && snippets.some(isShell))))
      index.pastLimits.add(file);
  }
}

/** The command without the values of its arguments. One that runs no script is all that there is to see, so it keeps them. */
function toShape({ text, scripts, subcommand, inputs }: FilledCommand): string {
  if (scripts.length === 0 || /[|\n]|\$\(/.test(text)) return text;
  const flags = new Set(text.match(/(?<= )--?[A-Za-z][\w-]*/g));
  const hosts = text.match(/(?<=:\/\/)[\w.-]+/g);
  const action = subcommand && /^ [a-z-]+(?= |$)/.exec(text.split(` ${subcommand}`, 2)[1] ?? '');
  return [scripts, subcommand, action, hosts, [...flags].sort(), inputs.map(({ path }) => posix.extname(path))].join(
    ' ',
  );
}

/** Appends to `gaps` if a limit has left commands out. */
export function findDocumentedCommands(
  skill: Skill,
  documents: Documents,
  gaps: CoverageGap[] = [],
): DocumentedCommand[] {
  const textsByShape = new Map<string, Set<string>>();
  const isNew = (command: DocumentedCommand) => {
    const texts = textsByShape.get(toShape(command)) ?? new Set();
    if (texts.has(command.text) || texts.size >= MAX_WITH_SAME_SHAPE) return false;
    textsByShape.set(toShape(command), texts.add(command.text));
    return true;
  };
  const index = new SkillIndex(skill, documents);
  const candidates = [...readDocuments(index).take(MAX_CANDIDATES + 1)];
  for (const { file } of candidates.splice(MAX_CANDIDATES)) index.pastLimits.add(file);
  const [first, ...others] = index.pastLimits;
  if (first) {
    const what = others.length > 0 ? `${first} and ${pluralize(others.length, 'more file')}` : first;
    const why =
      'Some commands were only read, because they are too long or too many. To run them, pass them with --command.';
    gaps.push({ what, why, matters: true });
  }
  return candidates.filter(isNew);
}
