/** Plans the calls that a review makes of a skill, and lists the code that those calls leave out. */
import { posix } from 'node:path';
import { parseShebang } from '../../backends/language.ts';
import { getErrorMessage } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import type { ExecOptions } from '../../runtime/call.ts';
import { listExamples, parseExample } from '../../skill/examples.ts';
import { listScripts, type Skill } from '../../skill/skill.ts';
import type { CoverageGap } from '../report.ts';
import { sampleFromSchema } from './schema-sample.ts';

export interface PlannedCall {
  label: string;
  /** Undefined for a shell command. */
  script: string | undefined;
  options: Pick<ExecOptions, 'input' | 'args' | 'stdin' | 'command' | 'files'>;
  isHelp?: boolean;
}

const MAX_SCRIPTS = 50;
const MAX_EXAMPLES = 20;
const UNSUPPORTED_LANGUAGE = /\.(ps1|psm1|bat|cmd|vbs|rb|pl|php|lua|go|rs|swift|applescript)$/i;

/** Returns the call that the user asked for, if any. A live review has real effects, so it makes no other call. */
function planRequestedCall({ script, name }: Skill, requested: ExecOptions, isLive: boolean): PlannedCall | undefined {
  const { input, args, stdin, command, files } = requested;
  if ([input, stdin, command, files, args?.[0]].every((value) => value === undefined))
    return isLive ? { label: script ?? name, script, options: {} } : undefined;
  const label = [command ?? script, ...(args ?? []), input !== undefined && 'with the given input'].filter(Boolean);
  const options = { input, args, stdin, command, files };
  return { label: label.join(' '), script: command ? undefined : script, options };
}

function planExampleCalls(skill: Skill, gaps: CoverageGap[]): PlannedCall[] {
  const { entry } = skill;
  const { inputs, files } = listExamples(skill);
  return inputs.flatMap((file, index) => {
    const what = file.path;
    try {
      if (index >= MAX_EXAMPLES) throw new Error(`a review runs the first ${MAX_EXAMPLES}`);
      const input = parseExample(file);
      return { label: `${entry} with ${what}`, script: entry, options: { input, files } };
    } catch (error) {
      gaps.push({ what, why: `This example was not run: ${getErrorMessage(error).slice(0, 200)}.`, matters: false });
      return [];
    }
  });
}

/** Uses the skill's examples if it has any, and otherwise an input generated from its parameter schema. */
function planEntryCalls(skill: Skill, gaps: CoverageGap[]): PlannedCall[] {
  const { script, entry, manifest } = skill;
  const examples = entry !== undefined && script === entry ? planExampleCalls(skill, gaps) : [];
  if (examples.length > 0 || !script || !manifest.parameters) return examples;
  const input = sampleFromSchema(parseJson(manifest.parameters));
  return [{ label: `${script} with ${JSON.stringify(input).slice(0, 200)}`, script, options: { input } }];
}

/** Whether `script` looks like a module: another script seems to import it, and SKILL.md does not mention it. */
function isImportedModule({ snapshot }: Skill, script: string, scripts: string[]): boolean {
  const contains = (path: string, text: string) => snapshot.files.get(path)?.bytes.includes(text);
  const { name, base } = posix.parse(script);
  const isImportedBy = (other: string) =>
    [`/${name}.`, `/${name}'`, `/${name}"`, `import ${name}`, `${name} import `].some((text) => contains(other, text));
  return !contains('SKILL.md', base) && scripts.some((other) => other !== script && isImportedBy(other));
}

function findRunnableScripts(skill: Skill): string[] {
  const { snapshot, entry } = skill;
  const hasShebang = (path: string) => !path.includes('node_modules/') && parseShebang(skill, path).length > 0;
  const all = new Set([...(entry ? [entry] : []), ...listScripts(skill), ...snapshot.files.keys().filter(hasShebang)]);
  return [...all].filter((path) => !/\.d\.[mc]?ts$/.test(path) && snapshot.files.get(path)?.bytes.length);
}

export function planCalls(skill: Skill, options: ExecOptions, isLive: boolean) {
  const requested = planRequestedCall(skill, options, isLive);
  const gaps: CoverageGap[] = [];
  const skip = (what: string, why: string, matters: boolean) =>
    gaps.push({ what, why: `It was not run: ${why}.`, matters });
  const primaryCalls = requested ? [requested] : planEntryCalls(skill, gaps);
  const isOneScript = skill.location.folder === undefined || skill.location.script !== undefined;
  const runnable = findRunnableScripts(skill);
  const otherScripts: string[] = [];
  for (const script of runnable.filter((script) => !primaryCalls.some((call) => call.script === script))) {
    if (requested || (isOneScript && script !== skill.script))
      skip(script, 'the review was asked for another call', false);
    else if (otherScripts.length >= MAX_SCRIPTS) skip(script, `a review runs the first ${MAX_SCRIPTS} scripts`, true);
    else if (primaryCalls.length > 0 && isImportedModule(skill, script, runnable.slice(0, 4 * MAX_SCRIPTS)))
      skip(script, 'it runs only as another script imports it', false);
    else otherScripts.push(script);
  }
  for (const path of skill.snapshot.files.keys()) {
    if (UNSUPPORTED_LANGUAGE.test(path) && !runnable.includes(path) && !path.includes('node_modules/'))
      skip(path, 'the sandbox does not run its language', !requested && !isOneScript);
  }
  const withAndWithoutHelp = (script: string): PlannedCall[] => [
    { label: script, script, options: {} },
    { label: `${script} --help`, script, options: { args: ['--help'] }, isHelp: true },
  ];
  return { calls: [...primaryCalls, ...otherScripts.flatMap(withAndWithoutHelp)], gaps };
}
