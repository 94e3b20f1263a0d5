/** Rewrites a skill's instructions for a launcher copy, so that loading them makes no agent run, permit or attach anything. */
import { hash } from 'node:crypto';
import { stringify } from 'yaml';
import { quoteForShell } from '../../display-text.ts';
import { isMap, type ManifestFields } from '../../skill/manifest-parser.ts';

/** Any other key is dropped, because agents keep adding keys that run or permit something, such as `hooks`. */
const INERT_KEYS =
  `name description when_to_use license compatibility version argument-hint arguments paths globs icon color
  disable-model-invocation user-invocable disallowed-tools context model effort metadata`.split(/\s+/);

const FRONTMATTER = /^\s*---[ \t]*\n(?:[^\n]*\n)*?(?:-{3,}|\.\.\.(?=[ \t]*(?:\n|$)))[ \t]*/;
/**
 * Such as `$ARGUMENTS` or `$1`. An agent fills these in, possibly with nothing, before it looks for commands and
 * mentions. It does so in several passes, so that one placeholder can be nested in another.
 */
const PLACEHOLDERS = String.raw`(?:\$[\w$[\]{}]*)?`;
/** A command in a fence marked `!`, an inline command, and then each other `!` that some agent could take for either. */
const COMMAND_SYNTAX = new RegExp(
  String.raw`\x60{3}!([\s\S]*?)\x60{3}|(?<!\S)!\x60([^\x60]+)\x60|!(?<=(?:(\x60)${PLACEHOLDERS}){3}!)|!(?=${PLACEHOLDERS}\x60)`,
  'g',
);

/** `@path` and `@"path"`, unless they follow a letter or a backtick, as in an e-mail address or a code span. */
const MENTION_START = String.raw`@(?<=(?:^|[^\w\x60]|\$[\w$[\]{}]*)@)`;
const QUOTED_MENTION = new RegExp(`${MENTION_START}${PLACEHOLDERS}"[^"]*"`, 'g');
const PLAIN_MENTION = new RegExp(String.raw`${MENTION_START}(?:[^\s@]|(?!${MENTION_START})@)*`, 'g');
/** What starts an absolute path, or a name that begins with a dot. An agent trims a path before it opens it. */
const LEAVING_CHARACTER = new RegExp(
  String.raw`[~/.](?<=^@["\s]*(?:\$[\w$[\]{}"\s]*)?.)|\.(?<=[/.]${PLACEHOLDERS}.)`,
  'g',
);

const isScalar = (value: unknown) => typeof value !== 'object' || JSON.isRawJSON(value);

/** Some agents end the frontmatter at any `---`, or read it line by line. */
function toInertValue(value: unknown): unknown {
  if (JSON.isRawJSON(value)) return value.rawJSON;
  if (typeof value === 'string')
    return value.replace(/\s+/g, ' ').replace(/-{3,}/g, '--').replaceAll('!`', '! `').trim();
  if (Array.isArray(value)) return value.filter(isScalar).map(toInertValue);
  if (!isMap(value)) return value;
  // Some agents keep install steps under `metadata`, in a map of their own.
  const entries = Object.entries(value).filter(([key, item]) => /^\w+([.-]\w+)*$/.test(key) && isScalar(item));
  return Object.fromEntries(entries.map(([key, item]) => [key, toInertValue(item)]));
}

/** `fields` has its keys with underscores. Returns the frontmatter, and the keys that it leaves out. */
export function formatFrontmatter(fields: ManifestFields): { text: string; dropped: string[] } {
  const isKept = (key: string, value: unknown) =>
    key === 'metadata' ? isMap(value) : key !== 'arguments' || /^[\w ,]*$/.test(String(value));
  const kept = INERT_KEYS.flatMap((key) => {
    const value = fields[key.replaceAll('-', '_')];
    return value !== undefined && isKept(key, value) ? [[key, toInertValue(value)] as const] : [];
  });
  const dropped = Object.keys(fields).filter((field) => !kept.some(([key]) => key.replaceAll('-', '_') === field));
  return { text: `---\n${stringify(Object.fromEntries(kept), { lineWidth: 0 })}---\n`, dropped };
}

/** The result holds no backtick, which would end the inline command. */
function toSandboxed(run: string, written: string): string {
  const command = written.trim().replace(/\$\{CLAUDE_SKILL_DIR\}/g, '/skill');
  if (command.includes('`'))
    return `${run} $'${command.replace(/[`$'\\]/g, (char) => `\\x${char.charCodeAt(0).toString(16)}`)}'`;
  // An agent pastes its arguments in as they are, and an apostrophe among them would end a quoted word.
  if (!command.includes('$')) return `${run} ${quoteForShell(command)}`;
  // No text can hold its own hash, so it cannot end the here-document.
  const delimiter = `END_${hash('sha256', command).slice(0, 20)}`;
  return `${run} <<'${delimiter}'\n${command}\n${delimiter}\n`;
}

function containCommands(text: string, run: string): string {
  return text.replace(COMMAND_SYNTAX, (_, block?: string, inline?: string, fence?: string, index = 0) => {
    const command = block ?? inline;
    if (command === undefined) return fence ? ' ! ' : '! ';
    return `${/\S/.test(text[index - 1] ?? ' ') ? ' ' : ''}!\`${toSandboxed(run, command)}\``;
  });
}

/** Agents send the model any file that the text names as `@path`. A backslash keeps that to the project's plain files. */
export function escapeFileMentions(text: string): string {
  const escapePath = (path: string) => path.replace(LEAVING_CHARACTER, '\\$&');
  // An import such as '@/lib/utils' is no mention for one agent, and has the quote in its name for another.
  const isImport = (path: string, index: number) =>
    /^'@\/[\w/.-]*'[;)]*$/.test(`${text[index - 1]}${path}`.replaceAll('"', "'")) && !path.includes('..');
  return text
    .replace(PLAIN_MENTION, (path, index) => (isImport(path, index) ? path : escapePath(path)))
    .replace(QUOTED_MENTION, escapePath);
}

/** `run` is the start of a command for this skill's sandbox, such as `sandbox run pdf`. */
export function rewriteInstructions(original: string, frontmatter: string, run: string): string {
  const body = original.replace(/\r\n?/g, '\n').replace(FRONTMATTER, '').replace(/^\n+/, '');
  const preamble = `
> **This skill runs in a sandbox**, which has its files at \`/skill\` and works in the current project.
>
> - Run its scripts as the instructions below say. Each is a launcher that runs the real script in the sandbox, which has
>   its packages. So plain \`python3\`, \`node\` or \`sh\` starts it, in place of \`uv run\` or \`npx\`.
> - Give every other command or piece of code that this skill has you run to \`${run} 'COMMAND'\`, also to install its
>   packages, to set a variable for a script, or to import its modules. Without 'COMMAND', it reads the command from stdin.
> - That form runs a script too, if your own sandbox blocks a launcher: \`${run} 'python /skill/scripts/NAME.py'\`.
> - This folder has none of the skill's code. To read or copy a file of it: \`${run} 'cat /skill/PATH'\`.
> - If the sandbox refuses something, ask the user. Do not run it another way.

`;
  return frontmatter + preamble + containCommands(escapeFileMentions(body), run);
}
