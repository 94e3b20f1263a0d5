/** Runs a skill's examples as regression tests (`sandbox test`). */
import type { Envelope } from '../broker/envelope.ts';
import { getErrorMessage } from '../errors.ts';
import type { ExecOptions } from '../runtime/call.ts';
import { type ExampleFile, listExamples, parseExample } from '../skill/examples.ts';
import { isMap, type ManifestFields } from '../skill/manifest-parser.ts';
import type { Skill } from '../skill/skill.ts';
import { findMismatches } from './match.ts';
import { truncate } from './truncate.ts';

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

const MAX_CASES = 200;
const MAX_PROBLEMS = 20;

function failWithoutRunning(name: string, problem: string): TestCase {
  return { name, passed: false, durationMs: 0, problems: [problem], executionId: null };
}

function parseFile<Value>(file: ExampleFile, parse: (file: ExampleFile) => Value): Value {
  try {
    return parse(file);
  } catch (error) {
    throw new Error(`${file.path} cannot be used: ${truncate(getErrorMessage(error), 300)}.`);
  }
}

function parseExpected(file: ExampleFile): ManifestFields {
  const part = parseExample(file);
  if (!isMap(part)) throw new Error('it must be a part of the envelope, such as {"data": 42}');
  return part;
}

function checkEnvelope(part: ManifestFields, envelope: Envelope): string[] {
  const expected = 'status' in part || 'error' in part ? part : { status: 'success', ...part };
  const problems = [...findMismatches(expected, envelope).take(MAX_PROBLEMS + 1)].fill('and more', MAX_PROBLEMS);
  const { error } = envelope;
  if (problems.length === 0 || !error) return problems;
  return [`The call ended in ${error.code}: ${truncate(error.message, 500)} ${truncate(error.hint, 500)}`, ...problems];
}

async function runCase(input: ExampleFile, expected: ExampleFile[], files: string[], exec: Exec): Promise<TestCase> {
  const { name } = input;
  const [file, duplicate] = expected;
  if (file && duplicate)
    return failWithoutRunning(name, `${file.path} and ${duplicate.path} are for the same input. Remove one.`);
  let parsed: [input: unknown, part: ManifestFields];
  try {
    parsed = [parseFile(input, parseExample), file ? parseFile(file, parseExpected) : {}];
  } catch (error) {
    return failWithoutRunning(name, getErrorMessage(error));
  }
  const envelope = await exec({ input: parsed[0], files });
  const problems = checkEnvelope(parsed[1], envelope);
  const { durationMs, executionId } = envelope.meta;
  return { name, passed: problems.length === 0, durationMs, problems, executionId };
}

async function runCases(skill: Skill, exec: Exec): Promise<TestCase[]> {
  const { inputs, expected, files } = listExamples(skill);
  // Examples apply only to the entry script. A skill without one may keep any JSON in `examples/`, so it is tested only
  // if it has expected results.
  if (skill.script !== skill.entry || (!skill.entry && expected.length === 0)) return [];

  const names = new Set(inputs.map(({ name }) => name));
  const expectedByName = Map.groupBy(expected, ({ name }) => name);
  const cases: TestCase[] = [];
  for (const input of inputs.slice(0, MAX_CASES))
    cases.push(await runCase(input, expectedByName.get(input.name) ?? [], files, exec));
  const skipped = inputs[MAX_CASES];
  if (skipped)
    cases.push(failWithoutRunning(skipped.name, `Only the first ${MAX_CASES} of ${inputs.length} examples are run.`));
  for (const { name, path } of expected.filter(({ name }) => !names.has(name)).slice(0, MAX_CASES))
    cases.push(failWithoutRunning(name, `${path} has no input. Add ${name}.json beside it.`));
  return cases;
}

/** `exec` calls the skill. The cases run one after another. */
export async function runExamples(skill: Skill, exec: Exec): Promise<TestReport> {
  const cases = await runCases(skill, exec);
  return { skill: skill.name, digest: skill.digest, passed: cases.every(({ passed }) => passed), cases };
}
