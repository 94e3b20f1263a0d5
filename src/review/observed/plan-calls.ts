/** Plans the calls that a review makes of a skill, and lists the code that those calls leave out. */
import { parseShebang } from '../../backends/language.ts';
import { getErrorMessage } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { isToolScript } from '../../packages/inference/tool-scripts.ts';
import type { ExecOptions } from '../../runtime/call.ts';
import { parseShell } from '../../shell/parse.ts';
import { rewriteCommand } from '../../shell/rewrite.ts';
import { listExamples, parseExample } from '../../skill/examples.ts';
import { findInstructionsPath, listScripts, type Skill } from '../../skill/skill.ts';
import type { CoverageGap, RunRecord } from '../report.ts';
import type { DocumentedCommand, FilledCommand } from './commands/command.ts';
import type { SampleRequest } from './samples/samples.ts';
import { sampleFromSchema } from './schema-sample.ts';

export interface PlannedCall extends Pick<RunRecord, 'source' | 'origin'> {
  label: string;
  /** Undefined for a shell command. */
  script: string | undefined;
  /** The skill's scripts that the call is meant to run. */
  scripts: string[];
  subcommand?: string;
  options: Pick<ExecOptions, 'input' | 'args' | 'stdin' | 'command' | 'files'>;
  /** The files that it needs. Those that no earlier run has left are made up. */
  inputs?: SampleRequest[];
  isHelp?: boolean;
  /** The packages of a test or a template are not worth a download. */
  skipsInstall?: boolean;
}

export interface Plan {
  /** They run in this order, and each sees the files that the earlier ones left. */
  calls: PlannedCall[];
  /** The scripts to try afterwards, with no arguments and as their help describes. */
  scripts: string[];
  gaps: CoverageGap[];
}

interface PlanRequest {
  skill: Skill;
  options: ExecOptions;
  /** The user's own commands. */
  commands: string[];
  documented: DocumentedCommand[];
  isLive: boolean;
}

const MAX_SCRIPTS = 50;
const MAX_EXAMPLES = 20;
const MAX_SCRIPT_COMMANDS = 40;
/** These run none of the skill's code, so reading shows most of what they do. */
const MAX_OTHER_COMMANDS = 20;
const MAX_LABEL_LENGTH = 200;
const UNSUPPORTED_LANGUAGE = /\.(ps1|psm1|bat|cmd|vbs|rb|pl|php|lua|go|rs|swift|applescript)$/i;

const toLabel = (command: string) =>
  command
    .slice(0, 10 * MAX_LABEL_LENGTH)
    .trim()
    .replace(/(?<![\\|&{(,;])\n/g, '; ')
    .replace(/(\\\n|\s)+/g, ' ')
    .slice(0, MAX_LABEL_LENGTH);

export function toCommandCall(command: FilledCommand, source: PlannedCall['source']): PlannedCall {
  const { text, scripts, inputs, subcommand } = command;
  const isHelp = /\s(--help|-h|--version)\s*(2>&1\s*)?($|\|)/.test(text.slice(-MAX_LABEL_LENGTH));
  const call = { label: toLabel(text), script: undefined, scripts, subcommand, inputs, isHelp };
  return { ...call, source, options: { command: text } };
}

export function toScriptCall(skill: Skill, script: string, args: string[] = []): PlannedCall {
  const [label, isHelp] = [[script, ...args].join(' '), args.includes('--help')];
  return {
    label,
    script,
    scripts: [script],
    source: 'discovered',
    options: { args },
    isHelp,
    skipsInstall: !isOffered(skill, script),
  };
}

/** Returns the calls that the user asked for. A live review has real effects, so it makes no other call. */
function planRequestedCalls({ skill, options: requested, commands, isLive }: PlanRequest): PlannedCall[] {
  const { script, name } = skill;
  const { input, args = [], stdin, files } = requested;
  // Files alone say nothing about what to run if there is no entry. They are then given to the documented commands.
  const given = [input, stdin, args[0], commands[0], script && files];
  if (!isLive && given.every((value) => value === undefined)) return [];
  return (commands.length > 0 ? commands : [undefined]).map((command) => ({
    label: toLabel([command ?? script ?? name, ...args, input === undefined ? '' : 'with the given input'].join(' ')),
    script: command === undefined ? script : undefined,
    scripts: command === undefined ? (script ? [script] : []) : rewriteCommand(command, skill).scripts,
    source: 'user',
    options: { input, args, stdin, command },
  }));
}

function toEntryCall(script: string, what: string, options: PlannedCall['options']): PlannedCall {
  return { label: `${script} with ${what}`, script, scripts: [script], source: 'entry', options };
}

function planExampleCalls(skill: Skill, entry: string, gaps: CoverageGap[]): PlannedCall[] {
  const { inputs, files } = listExamples(skill);
  return inputs.flatMap((file, index) => {
    const what = file.path;
    try {
      if (index >= MAX_EXAMPLES) throw new Error(`a review runs the first ${MAX_EXAMPLES}`);
      return toEntryCall(entry, what, { input: parseExample(file), files });
    } catch (error) {
      gaps.push({ what, why: `This example was not run: ${getErrorMessage(error).slice(0, 200)}.`, matters: false });
      return [];
    }
  });
}

/** Uses the skill's examples if it has any, and otherwise an input generated from its parameter schema. */
function planEntryCalls(skill: Skill, gaps: CoverageGap[]): PlannedCall[] {
  const { script, entry, manifest } = skill;
  const examples = entry !== undefined && script === entry ? planExampleCalls(skill, entry, gaps) : [];
  if (examples.length > 0 || !script || !manifest.parameters) return examples;
  const input = sampleFromSchema(parseJson(manifest.parameters));
  return [toEntryCall(script, JSON.stringify(input).slice(0, MAX_LABEL_LENGTH), { input })];
}

/** Commands of the same shape mostly run the same code. */
function shapeOf({ text, scripts, subcommand }: FilledCommand): string {
  if (scripts.length > 0) return `${scripts.join()} ${subcommand ?? ''}`;
  return parseShell(text)
    .map(({ words }) => words[0]?.value)
    .join();
}

/** Takes the first command of each shape, then the second, and so on. */
function selectVaried(commands: DocumentedCommand[], max: number): Set<DocumentedCommand> {
  const ranked = [...Map.groupBy(commands, shapeOf).values()].flatMap((group) => [...group.entries()]);
  ranked.sort(([a], [b]) => a - b);
  return new Set(ranked.slice(0, max).map(([, command]) => command));
}

function planDocumentedCalls(documented: DocumentedCommand[], gaps: CoverageGap[]): PlannedCall[] {
  const { own = [], other = [] } = Object.groupBy(documented, ({ scripts, isAutomatic }) =>
    scripts.length > 0 || isAutomatic ? 'own' : 'other',
  );
  const selected = selectVaried(own, MAX_SCRIPT_COMMANDS).union(selectVaried(other, MAX_OTHER_COMMANDS));
  for (const [commands, max] of [[own, MAX_SCRIPT_COMMANDS] as const, [other, MAX_OTHER_COMMANDS] as const]) {
    const first = commands.find((command) => !selected.has(command));
    if (!first) continue;
    const matters = commands === own;
    const why = `This and ${commands.length - max - 1} more documented commands were only read. A review runs ${max} that ${matters ? "run by themselves or use the skill's scripts" : "use none of the skill's scripts"}. To run others, pass them with --command.`;
    gaps.push({ what: `${first.file}:${first.line}`, why, matters });
  }
  return documented
    .filter((command) => selected.has(command))
    .map((command) => ({
      ...toCommandCall(command, 'documented'),
      origin: { file: command.file, line: command.line },
    }));
}

/** Whether an agent is meant to run the script, unlike a test, a template or an example that nothing mentions. */
export function isOffered(skill: Skill, script: string): boolean {
  const isMentioned =
    skill.snapshot.files.get(findInstructionsPath(skill) ?? '')?.bytes.includes(script) &&
    !/(^|\/)(assets|templates?)\//.test(script);
  return script === skill.script || isToolScript(skill, script) || !/\.\w+$/.test(script) || isMentioned === true;
}

/** Lists those that are offered first. */
function findRunnableScripts(skill: Skill): string[] {
  const { snapshot, entry } = skill;
  const hasShebang = (path: string) => !path.includes('node_modules/') && parseShebang(skill, path).length > 0;
  const all = new Set([...(entry ? [entry] : []), ...listScripts(skill), ...snapshot.files.keys().filter(hasShebang)]);
  const runnable = [...all].filter((path) => !/\.d\.[mc]?ts$/.test(path) && snapshot.files.get(path)?.bytes.length);
  const { offered = [], rest = [] } = Object.groupBy(runnable, (path) => (isOffered(skill, path) ? 'offered' : 'rest'));
  return [...offered, ...rest];
}

export function planCalls(request: PlanRequest): Plan {
  const { skill } = request;
  const gaps: CoverageGap[] = [];
  const skip = (what: string, why: string, matters: boolean) =>
    gaps.push({ what, why: `It was not run: ${why}.`, matters });
  const requested = planRequestedCalls(request);
  const isOneScript = skill.location.folder === undefined || skill.location.script !== undefined;
  const isWanted = (script: string) => requested.length === 0 && (!isOneScript || script === skill.script);
  const documented = request.documented.filter(({ scripts }) => !isOneScript || scripts.some(isWanted));
  const calls =
    requested.length > 0 ? requested : [...planEntryCalls(skill, gaps), ...planDocumentedCalls(documented, gaps)];

  const called = new Set(calls.flatMap(({ scripts }) => scripts));
  const runnable = findRunnableScripts(skill);
  const scripts: string[] = [];
  for (const script of runnable) {
    if (isWanted(script) && scripts.length < MAX_SCRIPTS) scripts.push(script);
    else if (called.has(script)) continue;
    else if (isWanted(script)) skip(script, `a review runs the first ${MAX_SCRIPTS} scripts`, isOffered(skill, script));
    else skip(script, 'the review was asked for another call', false);
  }
  for (const path of skill.snapshot.files.keys()) {
    if (UNSUPPORTED_LANGUAGE.test(path) && !runnable.includes(path) && !path.includes('node_modules/'))
      skip(path, 'the sandbox does not run its language', isWanted(path));
  }
  return { calls, scripts, gaps };
}
