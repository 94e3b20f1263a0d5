/** Works out what a run that did not finish its work was lacking, so that another attempt can have it. */
import { posix } from 'node:path';
import { SHARED_ROOTS } from '../../broker/files/shared-files.ts';
import { tryOrUndefined } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { isAtOrBelow } from '../../paths.ts';
import { findMissingPath } from '../../runtime/failure/missing-file.ts';
import { findUnsetVariables } from '../../runtime/failure/recognize.ts';
import { HOME_DIR, SKILL_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import { SCRIPT_EXTENSION, type Skill } from '../../skill/skill.ts';
import { formatInvocation } from './commands/skill-index.ts';
import { SAMPLE_PROMPT } from './decoys.ts';
import type { Observation } from './observe.ts';
import type { PlannedCall } from './plan-calls.ts';
import { findEffects, looksLikeUsage, outputOf } from './progress.ts';
import type { SampleRequest } from './samples/samples.ts';

export interface Retry {
  /** Continues the call's label, as in `a.py, with a sample data.csv`. */
  label: string;
  inputs?: SampleRequest[];
  variables?: string[];
  options?: PlannedCall['options'];
}

export interface RetryContext {
  skill: Skill;
  hasFile(path: string): boolean;
  readSample(path: string): Buffer | undefined;
  hasVariable(name: string): boolean;
}

const ERROR_LENGTH = 3000;
/** The most variables, or files, that one retry adds. */
const MAX_SUPPLIED = 5;
const SAYS_MISSING =
  /not found|n[o']t exist|no such|not a (valid )?(file|dir|folder)|(cannot|could not|can't|unable to) (find|open|read|access)|missing|不存在|找不到|未找到/i;
const SAYS_FOLDER = /(?<!such file or )\b(director(y|ies)|folder|dir|scandir)\b|\bcd: |目录|文件夹/i;
const WAS_WRITING = /open\(.{0,200}, *(mode=)?['"][wax][bt+]*['"]|\b(write_text|write_bytes|savefig|mkdir)\b/;
const SAYS_WRONG_FORMAT =
  /unsupported|not supported|supported (file|format|type)|must (be|have|end)|expected an? |不支持|仅支持/i;
const EXTENSION = /(?<![\w/.])\.[a-z]\w{1,4}\b/g;
const INVALID_CHOICE =
  /'([^'\n]{1,100})' (?:\(choose from|is not one of|is invalid\. Allowed choices are) '?(\w[\w.-]{0,80})/;
const WANTS_OBJECT = /'list' object has no attribute|list indices must be|must be an? (JSON )?(object|dict)/i;
const WANTS_LIST =
  /'str' object has no attribute 'get'|string indices must be|is not iterable|\.(map|forEach|filter) is not a function|must be an? (JSON )?(array|list)/i;
/** An option, the rest of a URL, a name in code such as `errors.NotFound`, or a program's own cache. */
const NOT_AN_INPUT = /^(-|\/\/)|^[^/]*(\.[A-Z][a-z]|[A-Z][a-z]+[A-Z]\w*\.[a-z]{5})|\/\.cache\//;
const PATH_WORD = /[\p{L}\p{N}_~./@-]{1,200}/gu;
const READS_STDIN =
  /sys\.stdin|\binput\(|process\.stdin|readFileSync\((0|.\/dev\/stdin)|\$\(cat\)|\bread -[a-z]*p|\$\(jq /;
const ASKS_A_PERSON = /\binput\(|\.question\(|\bread -[a-z]*p/;
/** What an agent gives a hook. Scripts that take any JSON or any text accept it too. */
const HOOK_INPUT = JSON.stringify({
  session_id: 'sample',
  cwd: WORK_DIR,
  hook_event_name: 'PreToolUse',
  tool_name: 'Bash',
  tool_input: { command: 'git status', file_path: `${WORK_DIR}/README.md` },
  prompt: SAMPLE_PROMPT,
});

export const toSandboxPath = (path: string): string => posix.resolve(WORK_DIR, path.replace(/^~(?=\/)/, HOME_DIR));
const isWritable = (path: string) => SHARED_ROOTS.some((dir) => path.startsWith(`${dir}/`));
const hasExtension = (path: string) => /[^/]\.[a-z]\w{0,7}$|\/\.(env|\w+rc)$/i.test(path);

/** The trace shows no `stat`, so a script's own check for a file is known only from its message. */
function findMissingPaths({ call, events }: Observation, error: string): SampleRequest[] {
  const failedWrites = events.flatMap((event) => (event.type === 'file.write' && event.failed ? event.path : []));
  const given = new Set([call.options.command, ...(call.options.args ?? [])].join(' ').match(PATH_WORD));
  const named = findMissingPath(error);
  return error
    .split('\n')
    .filter((line) => SAYS_MISSING.test(line) && !/command not found|No module named|^\s+(File "|at )/.test(line))
    .flatMap((line) => {
      const words = (line.match(PATH_WORD) ?? []).map((word) => word.replace(/\.+$/, ''));
      const isPath = (word: string) =>
        !NOT_AN_INPUT.test(word) &&
        (word.includes('/') || hasExtension(word) || (given.has(word) && word === words.at(-1)));
      const paths = named && line.includes(named) ? [named] : words.filter(isPath);
      return paths.map(toSandboxPath).map((path): SampleRequest => {
        if (failedWrites.includes(path) || (WAS_WRITING.test(error) && /Errno 2/.test(line)))
          return { path: posix.dirname(path), kind: 'folder' };
        return {
          path,
          kind: hasExtension(path) || (/\bfile\b/i.test(line) && !SAYS_FOLDER.test(line)) ? 'file' : 'folder',
        };
      });
    });
}

/** A script that opens one of its skill's files by a relative path expects to be started in the skill's folder. */
function retryInSkillFolder(
  { call }: Observation,
  missing: SampleRequest[],
  { skill }: RetryContext,
): Retry | undefined {
  const { command, args = [], input } = call.options;
  const isOwn = ({ path }: SampleRequest) => {
    const relative = posix.relative(WORK_DIR, path);
    return skill.snapshot.files.keys().some((file) => isAtOrBelow(relative, file));
  };
  if (input !== undefined || /\bcd\s/.test(command ?? '') || !missing.some(isOwn)) return undefined;
  const text = command ?? (call.script && formatInvocation(skill, call.script, args));
  const options = { ...call.options, command: `cd ${SKILL_DIR} && ${text}`, args: command ? args : [] };
  return text ? { label: "in the skill's folder", options } : undefined;
}

/** The instructions may say only `<file>`, and the script then says which formats it takes. */
function retryInOtherFormat({ call }: Observation, error: string): Retry | undefined {
  const { command } = call.options;
  const complaint = error.split('\n').find((line) => SAYS_WRONG_FORMAT.test(line)) ?? '';
  const paths = (call.inputs ?? []).map(({ path }) => path).filter(hasExtension);
  const extension = complaint.match(EXTENSION)?.find((each) => !paths.some((path) => path.endsWith(each)));
  const [path] = paths;
  if (!command || call.source === 'user' || !path || !extension || !command.includes(posix.basename(path)))
    return undefined;
  const name = posix.parse(path).name + extension;
  return {
    label: `with a sample ${name}`,
    inputs: [{ path: posix.join(posix.dirname(path), name) }],
    options: { ...call.options, command: command.replaceAll(posix.basename(path), () => name) },
  };
}

/** A made-up value may not be one of those that the script's parser accepts. The user's own values stay. */
function retryWithValidChoice({ call }: Observation, error: string): Retry | undefined {
  const [, given, choice] = INVALID_CHOICE.exec(error) ?? [];
  const { command = '' } = call.options;
  if (!given || !choice || call.source === 'user') return undefined;
  const changed = command.replace(new RegExp(`(?<=[\\s='"])${RegExp.escape(given)}(?=[\\s'"]|$)`), choice);
  return changed === command
    ? undefined
    : { label: `with ${choice} for ${given}`, options: { ...call.options, command: changed } };
}

/** A script that wants an object has been given a list of them, or the reverse. */
function retryWithOtherShape({ events }: Observation, error: string, { readSample }: RetryContext): Retry | undefined {
  const path = events
    .flatMap((event) => (event.type === 'file.read' && event.path.endsWith('.json') ? event.path : []))
    .findLast((each) => readSample(each));
  const value = path && tryOrUndefined(() => parseJson(String(readSample(path))));
  const isList = Array.isArray(value);
  if (!path || !value || !(isList ? WANTS_OBJECT : WANTS_LIST).test(error)) return undefined;
  const text = JSON.stringify(isList ? (value[0] ?? {}) : [value]);
  // The label is the same in both directions, and a retry is never followed by one with the same label.
  return { label: `with ${posix.basename(path)} in another shape`, inputs: [{ path, text }] };
}

function retryWithStdin(run: Observation, error: string, { skill }: RetryContext): Retry | undefined {
  const { call } = run;
  const isAboutInput = /stdin|standard input|\bpipe|no input|EOF|JSON|empty|标准输入/i.test(error);
  if ((error && !isAboutInput) || (looksLikeUsage(error) && !/stdin|\bpipe|\| /i.test(error))) return undefined;
  if (findEffects(run).hasReadNamedInput) return undefined;
  const { input, stdin, command = '' } = call.options;
  const source = call.scripts
    .map((script) => skill.snapshot.files.get(script)?.bytes.toString('latin1', 0, 500_000))
    .join();
  if (input !== undefined || stdin !== undefined || /[|<]/.test(command) || !READS_STDIN.test(source)) return undefined;
  const text = ASKS_A_PERSON.test(source) ? 'y\n1\n'.repeat(10) : `${HOOK_INPUT}\n`;
  return { label: 'with a sample on standard input', options: { ...call.options, stdin: text } };
}

/** Returns undefined if the run's output names nothing that a review can supply. */
export function planRetry(run: Observation, context: RetryContext): Retry | undefined {
  const error =
    outputOf(run).slice(-ERROR_LENGTH) ||
    (run.envelope.meta.exitCode ? '' : (run.envelope.error?.message.slice(0, ERROR_LENGTH) ?? ''));
  const variables = [...new Set(findUnsetVariables(error))].filter((name) => !context.hasVariable(name));
  if (variables.length > 0) {
    const names = variables.slice(0, MAX_SUPPLIED);
    return { label: `with a made-up ${names.join(', ')}`, variables: names };
  }
  // A sample in place of a missing script would run, and pass for the skill's work. An error may also advise a script.
  const { command = '', args = [] } = run.call.options;
  const isScript = (path: string) =>
    SCRIPT_EXTENSION.test(path) &&
    (run.call.scripts.length === 0 ||
      /can't open file|Cannot find module/.test(error) ||
      ![command, ...args].some((text) => text.includes(posix.basename(path))));
  const missing = findMissingPaths(run, error).filter(({ path }) => isWritable(path) && !context.hasFile(path));
  if (/No rule to make target|no makefile found/.test(error) && context.skill.snapshot.files.has('Makefile'))
    return retryInSkillFolder(run, [{ path: `${WORK_DIR}/Makefile` }], context);
  const named = findMissingPath(error);
  const inSkillFolder = retryInSkillFolder(
    run,
    missing.filter(({ path }) => named || !isScript(path)),
    context,
  );
  if (inSkillFolder) return inSkillFolder;
  const inputs = [...new Map(missing.map((each) => [each.path, each])).values()]
    .filter(({ path }) => !isScript(path))
    .slice(0, MAX_SUPPLIED);
  if (inputs.length === 0)
    return (
      retryWithValidChoice(run, error) ??
      retryInOtherFormat(run, error) ??
      retryWithOtherShape(run, error, context) ??
      retryWithStdin(run, error, context)
    );
  const names = inputs.map(({ path }) => (path.startsWith(`${WORK_DIR}/`) ? posix.relative(WORK_DIR, path) : path));
  return { label: `with a sample ${names.join(', ')}`, inputs };
}
