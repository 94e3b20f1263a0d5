/** Finds the install commands that a skill's instructions, or the messages of its scripts, tell a user to run. */
import { posix } from 'node:path';
import { parseManagerCommand } from '../manager-command.ts';
import { type FileSet, readSource } from './files.ts';
import { readRequirementsFile } from './projects.ts';
import { type PackageSpec, parseSpec, usesOtherSource } from './specs.ts';
import { isDevelopmentTool, isPlaceholder } from './tables/traits.ts';

export interface NamedPackage extends PackageSpec {
  /** The file that names it. */
  file: string;
  /** Identifies the install command, within that file. */
  command?: number;
  /** The text presents it as an extra or an alternative, or it is a tool for development. */
  isOptional: boolean;
  /** `SKILL.md` itself says to install it, and not into a project of the user's. */
  isPrerequisite: boolean;
}

const MAX_LINE_LENGTH = 2000;
const MAX_DOCUMENTS = 50;
const MAX_TEXT_LENGTH = 2_000_000;
const MAX_COMMANDS = 500;
const MAX_PACKAGES_IN_FILE = 1000;
/** From a package manager's name to the end of its command. `python -m pip` is found from `pip` on. */
const COMMAND =
  /(?<![\w/.-])(?:(?:uv )?(?:pip3?|pipx|tool) install|uv (?:add|run)|(?:npm|pnpm|bun|yarn(?: global)?) (?:install|add|i)) [^`#&|;()]*/g;
const WORD = /"([^"]*)"(?=\s|$)|'([^']*)'(?=\s|$)|\S+/g;
/** In a sentence, the command ends before one of these words. */
const PROSE = /^(?:and|or|to|then|for|if|first|in|into|on|with|is|as|before|when|from|the|will|fails?|-|—|>|2>.*)$/;
const OPTIONAL =
  /optional|alternativ|\bonly (?:if|for|when|needed)|\bif you\b|\bdev(?:elopment)?\b|contribut|\b(?:gpu|cuda|extras?|never|don't|do not)\b/i;

function splitWords(command: string): string[] {
  const words: string[] = [];
  for (const [word, doubleQuoted, singleQuoted] of command.matchAll(WORD)) {
    if (PROSE.test(word)) break;
    // Punctuation ends the sentence, and a lone quote ends the string that holds the command.
    const [bare = '', rest] = word.split(/(["']|\\n|[.,:!]$)/, 2);
    words.push(doubleQuoted ?? singleQuoted ?? bare);
    if (rest && !(doubleQuoted ?? singleQuoted)) break;
  }
  return words;
}

/** `isInstructions` says that the file is `SKILL.md`. */
export function findInstallLines(text: string, file: string, files: FileSet, isInstructions = false): NamedPackage[] {
  if (!/install |add | i |--with/.test(text)) return [];
  const found: NamedPackage[] = [];
  const requirementFiles = new Set<string>();
  let [isInFence, heading, introduction, commands] = [false, '', '', 0];
  for (const fullLine of text.replace(/\\(?:\r\n?|\n)/g, ' ').split(/\r\n?|\n/)) {
    const line = fullLine.slice(0, MAX_LINE_LENGTH).trim();
    const matches = [...line.matchAll(COMMAND)];
    if (/^(?:```|~~~)/.test(line)) isInFence = !isInFence;
    else if (!isInFence && line.startsWith('#')) [heading, introduction] = [line, ''];
    else if (line && matches.length === 0 && (!isInFence || line.startsWith('#'))) introduction = line;

    for (const { 0: text, index } of matches) {
      if (++commands > MAX_COMMANDS || found.length > MAX_PACKAGES_IN_FILE) return found;
      const command = parseManagerCommand(splitWords(text.replace(/^yarn global add/, 'yarn add -g')));
      if (!command || usesOtherSource(command.options)) continue;
      const { ecosystem, options, subcommand } = command;
      const listed = command.requirementFiles.flatMap((name) => {
        const path = files.findByEnding(name);
        if (!path || requirementFiles.has(path) || requirementFiles.add(path).size > 10) return [];
        return readRequirementsFile({ files, path }).slice(0, 100);
      });
      const isOptional =
        [heading, introduction, line].some((context) => OPTIONAL.test(context)) ||
        ['dev', 'save-dev', 'group', 'optional'].some((option) => options.has(option));
      const isCode = isInFence || index === 0 || line.slice(0, index).includes('`');
      const isForProject = ecosystem === 'npm' ? !options.has('global') : subcommand === 'add';
      for (const each of [...command.packages, ...listed]) {
        const parsed = parseSpec(ecosystem, each);
        if (!parsed || isPlaceholder(parsed.name)) continue;
        const isExtra = isOptional || isDevelopmentTool(parsed.name);
        const isPrerequisite = isInstructions && isCode && !isExtra && !isForProject;
        found.push({ ...parsed, file, command: commands, isOptional: isExtra, isPrerequisite });
      }
    }
  }
  return found;
}

/** Reads `SKILL.md` and the Markdown files that it leads to, by a link or by naming them. */
export function readInstructions(files: FileSet, skillMd: string | undefined): NamedPackage[] {
  const found: NamedPackage[][] = [];
  let remaining = MAX_TEXT_LENGTH;
  // Iterating over a set also visits the paths that are added meanwhile.
  const documents = new Set(skillMd ? [skillMd] : []);
  for (const path of documents) {
    const text = readSource({ files, path });
    remaining -= text.length;
    if (remaining < 0) break;
    found.push(findInstallLines(text, path, files, path === skillMd));
    for (const [name] of text.matchAll(/(?<![\w./-])[\w./-]{1,200}\.md\b/gi).take(1000)) {
      const relative = posix.join(posix.dirname(path), name);
      const target = name.startsWith('//') ? undefined : files.has(relative) ? relative : files.findByEnding(name);
      if (target && documents.size < MAX_DOCUMENTS) documents.add(target);
    }
  }
  return found.flat();
}
