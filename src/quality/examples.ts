/** Runs a skill's examples as regression cases. */

import type { Envelope } from '../broker/envelope.ts';
import { messageOf } from '../errors.ts';
import type { ExecOptions } from '../runtime/call.ts';
import { type ExampleFile, examplesOf, parseExample } from '../skill/examples.ts';
import { type Fields, isMap } from '../skill/manifest-text.ts';
import type { Skill } from '../skill/skill.ts';
import { excerpt } from './excerpt.ts';
import { mismatches } from './match.ts';

export interface TestCase {
  name: string;
  passed: boolean;
  durationMs: number;
  problems: string[];
  /** Null if no call was made. */
  executionId: string | null;
}

export interface TestReport {
  skill: string;
  digest: string;
  passed: boolean;
  cases: TestCase[];
}

type Exec = (options: ExecOptions) => Promise<Envelope>;

const MOST_CASES = 200;
const MOST_PROBLEMS = 20;

const notRun = (name: string, problem: string): TestCase => ({
  name,
  passed: false,
  durationMs: 0,
  problems: [problem],
  executionId: null,
});

function read<Value>(file: ExampleFile, parse: (file: ExampleFile) => Value): Value {
  try {
    return parse(file);
  } catch (error) {
    throw new Error(`${file.path} cannot be used: ${excerpt(messageOf(error), 300)}.`);
  }
}

function parseExpected(file: ExampleFile): Fields {
  const part = parseExample(file);
  if (!isMap(part)) throw new Error('it must be a part of the envelope, such as {"data": 42}');
  return part;
}

function judge(part: Fields, envelope: Envelope): string[] {
  const expected = 'status' in part || 'error' in part ? part : { status: 'success', ...part };
  const problems = [...mismatches(expected, envelope).take(MOST_PROBLEMS + 1)].fill('and more', MOST_PROBLEMS);
  const { error } = envelope;
  if (problems.length === 0 || !error) return problems;
  return [`The call ended in ${error.code}: ${excerpt(error.message, 500)} ${excerpt(error.hint, 500)}`, ...problems];
}

async function runCase(input: ExampleFile, expected: ExampleFile[], files: string[], exec: Exec): Promise<TestCase> {
  const { name } = input;
  const [file, twin] = expected;
  if (file && twin) return notRun(name, `${file.path} and ${twin.path} are for the same input. Remove one.`);
  let given: [input: unknown, part: Fields];
  try {
    given = [read(input, parseExample), file ? read(file, parseExpected) : {}];
  } catch (error) {
    return notRun(name, messageOf(error));
  }
  const envelope = await exec({ input: given[0], files });
  const problems = judge(given[1], envelope);
  const { durationMs, executionId } = envelope.meta;
  return { name, passed: problems.length === 0, durationMs, problems, executionId };
}

async function runCases(skill: Skill, exec: Exec): Promise<TestCase[]> {
  const { inputs, expected, files } = examplesOf(skill);
  // Examples describe the entry. A folder of instructions may keep any JSON there, unless it expects a result.
  if (skill.script !== skill.entry || (!skill.entry && expected.length === 0)) return [];

  const names = new Set(inputs.map(({ name }) => name));
  const expectedOf = Map.groupBy(expected, ({ name }) => name);
  const cases: TestCase[] = [];
  for (const input of inputs.slice(0, MOST_CASES))
    cases.push(await runCase(input, expectedOf.get(input.name) ?? [], files, exec));
  const skipped = inputs[MOST_CASES];
  if (skipped) cases.push(notRun(skipped.name, `Only the first ${MOST_CASES} of ${inputs.length} examples are run.`));
  for (const { name, path } of expected.filter(({ name }) => !names.has(name)).slice(0, MOST_CASES))
    cases.push(notRun(name, `${path} has no input. Add ${name}.json beside it.`));
  return cases;
}

/** `exec` calls the skill. The cases run one after another. */
export async function runExamples(skill: Skill, exec: Exec): Promise<TestReport> {
  const cases = await runCases(skill, exec);
  return { skill: skill.name, digest: skill.digest, passed: cases.every(({ passed }) => passed), cases };
}
