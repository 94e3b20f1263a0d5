/** Which calls a review makes of a skill, and which of its code they leave out. */
import { posix } from 'node:path';
import { shebangOf } from '../../backends/language.ts';
import { messageOf } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import type { ExecOptions } from '../../runtime/call.ts';
import { examplesOf, parseExample } from '../../skill/examples.ts';
import { type Skill, scriptsOf } from '../../skill/skill.ts';
import type { Gap } from '../report.ts';
import { sampleOf } from './sample.ts';

export interface Trial {
  label: string;
  /** Undefined for a shell command. */
  script: string | undefined;
  options: Pick<ExecOptions, 'input' | 'args' | 'stdin' | 'command' | 'files'>;
  isHelp?: boolean;
}

const MOST_SCRIPTS = 50;
const MOST_EXAMPLES = 20;
const OTHER_CODE = /\.(ps1|psm1|bat|cmd|vbs|rb|pl|php|lua|go|rs|swift|applescript)$/i;

/** Undefined unless the caller has said anything of how to call the skill. */
export function givenTrial({ script }: Skill, { input, args, stdin, command, files }: ExecOptions): Trial | undefined {
  if ([input, stdin, command, files, args?.[0]].every((value) => value === undefined)) return undefined;
  const label = [command ?? script, ...(args ?? []), input !== undefined && 'with the given input'].filter(Boolean);
  return {
    label: label.join(' '),
    script: command ? undefined : script,
    options: { input, args, stdin, command, files },
  };
}

function exampleTrials(skill: Skill, gaps: Gap[]): Trial[] {
  const { entry } = skill;
  const { inputs, files } = examplesOf(skill);
  return inputs.flatMap((file, index) => {
    const what = file.path;
    try {
      if (index >= MOST_EXAMPLES) throw new Error(`a review runs the first ${MOST_EXAMPLES}`);
      const input = parseExample(file);
      return { label: `${entry} with ${what}`, script: entry, options: { input, files } };
    } catch (error) {
      gaps.push({ what, why: `This example was not run: ${messageOf(error).slice(0, 200)}.`, matters: false });
      return [];
    }
  });
}

function entryTrials(skill: Skill, gaps: Gap[]): Trial[] {
  const { script, entry, manifest } = skill;
  const examples = entry !== undefined && script === entry ? exampleTrials(skill, gaps) : [];
  if (examples.length > 0 || !script || !manifest.parameters) return examples;
  const input = sampleOf(parseJson(manifest.parameters));
  return [{ label: `${script} with ${JSON.stringify(input).slice(0, 200)}`, script, options: { input } }];
}

/** Whether another script names it, as an import does, while the instructions do not. */
function isModule({ snapshot }: Skill, script: string, scripts: string[]): boolean {
  const holds = (path: string, text: string) => snapshot.files.get(path)?.bytes.includes(text);
  const { name, base } = posix.parse(script);
  const isImportedBy = (other: string) =>
    [`/${name}.`, `/${name}'`, `/${name}"`, `import ${name}`, `${name} import `].some((text) => holds(other, text));
  return !holds('SKILL.md', base) && scripts.some((other) => other !== script && isImportedBy(other));
}

function runnableIn(skill: Skill): string[] {
  const { snapshot, entry } = skill;
  const hasShebang = (path: string) => !path.includes('node_modules/') && shebangOf(skill, path).length > 0;
  const all = new Set([...(entry ? [entry] : []), ...scriptsOf(skill), ...snapshot.files.keys().filter(hasShebang)]);
  return [...all].filter((path) => !/\.d\.[mc]?ts$/.test(path) && snapshot.files.get(path)?.bytes.length);
}

export function planTrials(skill: Skill, given: Trial | undefined): { trials: Trial[]; gaps: Gap[] } {
  const gaps: Gap[] = [];
  const skip = (what: string, why: string, matters: boolean) =>
    gaps.push({ what, why: `It was not run: ${why}.`, matters });
  const first = given ? [given] : entryTrials(skill, gaps);
  const isOneScript = skill.location.folder === undefined || skill.location.script !== undefined;
  const runnable = runnableIn(skill);
  const bare: string[] = [];
  for (const script of runnable.filter((script) => !first.some((trial) => trial.script === script))) {
    if (given || (isOneScript && script !== skill.script)) skip(script, 'the review was asked for another call', false);
    else if (bare.length >= MOST_SCRIPTS) skip(script, `a review runs the first ${MOST_SCRIPTS} scripts`, true);
    else if (first.length > 0 && isModule(skill, script, runnable.slice(0, 4 * MOST_SCRIPTS)))
      skip(script, 'it runs only as another script imports it', false);
    else bare.push(script);
  }
  for (const path of skill.snapshot.files.keys()) {
    if (OTHER_CODE.test(path) && !runnable.includes(path) && !path.includes('node_modules/'))
      skip(path, 'the sandbox does not run its language', !given && !isOneScript);
  }
  const twice = (script: string): Trial[] => [
    { label: script, script, options: {} },
    { label: `${script} --help`, script, options: { args: ['--help'] }, isHelp: true },
  ];
  return { trials: [...first, ...bare.flatMap(twice)], gaps };
}
