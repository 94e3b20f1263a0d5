/** Lists the commands of a skill's instructions, in the order in which an agent would meet them. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { parseShell } from '../../../shell/parse.ts';
import { findProgram, toProgramName } from '../../../shell/programs.ts';
import { getHome } from '../../../skill/folder-names.ts';
import type { Skill } from '../../../skill/skill.ts';
import type { Snippet } from '../../static/protocol.ts';
import { commandFromCode } from './code-snippets.ts';
import type { DocumentedCommand, FilledCommand } from './command.ts';
import { EarlierLines } from './earlier-lines.ts';
import { fillCommand } from './fill.ts';
import { listHookCommands } from './hooks.ts';
import { cannotRun, isCommonProgram, isNetworkClient } from './programs.ts';
import { type Documents, SkillIndex } from './skill-index.ts';
import { type Statement, splitStatements } from './statements.ts';

const MAX_DOCUMENTS = 50;
const MAX_COMMANDS = 300;
const MAX_SNIPPETS_LENGTH = 500_000;
/** Commands that differ only in their values show little that is new. */
const MAX_WITH_SAME_SHAPE = 2;
const SHELL_LANGUAGE = /^(!|(ba|z)?sh|shell(-?session|script)?|console|terminal)$/;
/** A block in one of these may hold anything, or commands for another system. */
const OTHER_LANGUAGE = /^(|te?xt|plain(text)?|powershell|pwsh|ps1?|cmd|bat(ch)?)$/;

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
      if (target && /\.(md|mdx|txt)$/i.test(target) && linked.size < MAX_DOCUMENTS) linked.add(target);
    }
  }
  return linked;
}

/** Returns the program of each simple command, or the skill's script that it starts. */
function listPrograms(text: string, index: SkillIndex) {
  return parseShell(text).flatMap(({ words }) => {
    const values = words.map(({ value }) => value);
    const program = findProgram(values);
    const word = values[program?.index ?? 0] ?? '';
    const script = program?.kind === 'file' ? index.findScript(word) : undefined;
    return program ? { name: toProgramName(values[values[0] === 'sudo' ? 1 : 0] ?? ''), values, word, script } : [];
  });
}

/** Whether a statement that runs none of the skill's scripts is a command at all, and one that could run here. */
function isOtherCommand({ variants: [text = ''], hasPrompt }: Statement, snippet: Snippet, index: SkillIndex): boolean {
  const programs = listPrograms(text, index);
  const [first] = programs;
  if (snippet.language === '!') return true;
  if (
    !first ||
    snippet.isQuotedExample ||
    programs.every(({ name }) => cannotRun(name) || (name === 'echo' && !/[>$]/.test(text)))
  )
    return false;
  // A slash command is for the agent, and `name = value` is configuration.
  if (/^\/[\w:-]+$/.test(first.values[0] ?? '') || first.values[1] === '=') return false;
  // Prose also mentions commands that nobody is meant to run, such as `rm -rf`.
  if (snippet.isInline)
    return programs.some(({ name }) => isNetworkClient(name)) && /:\/\/\w|\w@\w| [\w-]+\.[\w.-]+ \d/.test(text);
  if (SHELL_LANGUAGE.test(snippet.language)) return true;
  return hasPrompt || (/^(|te?xt)$/.test(snippet.language) && isCommonProgram(first.name) && /\s.*[-/.|$]/.test(text));
}

function* readSnippet(snippet: Snippet, earlier: EarlierLines, index: SkillIndex, onlyScripts: boolean) {
  const { code, language, isInline, line } = snippet;
  const example = snippet.isQuotedExample ? undefined : commandFromCode(code, language, index);
  if (example) yield { ...example, written: code, line };
  if (language === 'json' && code.includes('"hooks"'))
    yield* readHooks(
      tryOrUndefined(() => parseJson(code).hooks),
      line,
      index,
    ).filter(({ scripts }) => scripts.length > 0);
  if (!SHELL_LANGUAGE.test(language) && !OTHER_LANGUAGE.test(language)) return;

  earlier.startBlock();
  // A table escapes its pipes, and Windows has its own marks for a continued line.
  const text = isInline ? code.replaceAll('\\|', '|').replaceAll('\n', ' ') : code.replace(/ [`^]$/gm, ' \\');
  for (const statement of splitStatements(text)) {
    const variants = statement.variants.map((variant) => earlier.expandProgram(variant));
    const [simplest = ''] = variants;
    const programs = listPrograms(simplest, index);
    const script = programs.find((program) => program.script);
    const mayHaveScript = script !== undefined || /\$|-m /.test(simplest);
    // Outside a shell block, a script's name alone is a mention or an entry of a file listing.
    const isMention =
      script &&
      !SHELL_LANGUAGE.test(language) &&
      script.values[0] === script.word &&
      programs.length === 1 &&
      (script.values.length === 1 ||
        (!/[/.]/.test(script.word) && !isInline) ||
        /^([-–—:→(]|--)$|^\(/.test(script.values[1] ?? ''));
    const isCommand = !onlyScripts && isOtherCommand(statement, snippet, index);
    const source = index.read(script?.script);
    const texts = (script ? variants : [simplest]).map((variant) => earlier.prependTo(variant, source));
    if (earlier.record(simplest) || isMention || !(isCommand || mayHaveScript)) continue;
    for (const variant of texts) {
      const filled = fillCommand(variant, index);
      if (isCommand || filled.scripts.length > 0)
        yield { ...filled, written: statement.written, line: line + statement.line };
    }
  }
}

const readHooks = (hooks: unknown, line: number, index: SkillIndex) =>
  listHookCommands(hooks).map(({ written, text }) => ({ ...fillCommand(text, index), written, line }));

function* readDocuments(index: SkillIndex): Generator<DocumentedCommand> {
  const { skill, documents, files } = index;
  const linked = listLinkedDocuments(index);
  const [instructions = 'SKILL.md'] = linked;
  for (const hook of readHooks(skill.manifest.fields.hooks, 1, index)) yield { ...hook, file: instructions };
  for (const file of files.findByName('hooks.json'))
    for (const hook of readHooks(
      tryOrUndefined(() => parseJson(index.read(file))),
      1,
      index,
    ))
      yield { ...hook, file };

  let lengthLeft = MAX_SNIPPETS_LENGTH;
  // An agent is not sent to the other documents, but they may be the only ones that show how a script is used.
  for (const file of new Set([...linked, ...documents.keys().take(MAX_DOCUMENTS)])) {
    const earlier = new EarlierLines();
    for (const snippet of documents.get(file)?.snippets ?? []) {
      lengthLeft -= snippet.code.length;
      if (lengthLeft < 0) return;
      for (const command of readSnippet(snippet, earlier, index, !linked.has(file))) yield { ...command, file };
    }
  }
}

/** The command without the values of its arguments. One that runs no script is all that there is to see, so it keeps them. */
function toShape({ text, scripts, subcommand, inputs }: FilledCommand): string {
  if (scripts.length === 0 || /[|\n]|\$\(/.test(text)) return text;
  const flags = new Set(text.match(/(?<= )--?[A-Za-z][\w-]*/g));
  return [scripts, subcommand, [...flags].sort(), inputs.map(({ path }) => posix.extname(path))].join(' ');
}

export function findDocumentedCommands(skill: Skill, documents: Documents): DocumentedCommand[] {
  const textsByShape = new Map<string, Set<string>>();
  const isNew = (command: DocumentedCommand) => {
    const texts = textsByShape.get(toShape(command)) ?? new Set();
    if (texts.has(command.text) || texts.size >= MAX_WITH_SAME_SHAPE) return false;
    textsByShape.set(toShape(command), texts.add(command.text));
    return true;
  };
  return [
    ...readDocuments(new SkillIndex(skill, documents))
      .take(5 * MAX_COMMANDS)
      .filter(isNew)
      .take(MAX_COMMANDS),
  ];
}
