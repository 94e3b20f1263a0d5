/** Tries each case in turn, and judges what came of it. */

import * as z from 'zod/mini';
import { SandboxError } from '../../errors.ts';
import { parseExactly } from '../../json.ts';
import { requireText, signal as signalShape } from '../../operations/given.ts';
import { mismatches } from '../../quality/match.ts';
import { labelSchema, validateOptions } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { ToolResult } from '../tool.ts';
import { Toolbox, toolboxShape } from '../toolbox.ts';
import { type Attempt, type Bench, byModel, bySearch } from './attempt.ts';
import { type Case, readCases } from './cases.ts';
import { type Chat, openChat } from './chat.ts';
import { type CaseReport, type EvalOptions, type EvalReport, isWaiting, score } from './report.ts';

/** A caller of its own, so that it never spends a yes that was given for real work. */
const CALLER = 'eval';

const { caller: _, ...view } = toolboxShape;
const shape = {
  ...view,
  endpoint: z.string(),
  model: labelSchema,
  key: z.string(),
  run: z.boolean(),
  signal: signalShape,
};

const folded = (text: string) => text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');

/** A model is shown only the start of a large result, and a case is about the whole. */
function wholeOf({ services: host }: Runtime, { data, meta }: ToolResult): unknown {
  const { format, bytes } = Object(data);
  const stored = typeof meta.reference === 'string' && host.store.results.read(meta.reference, CALLER, 0, bytes);
  if (!stored) return data;
  const text = Buffer.from(stored.part).toString();
  return format === 'json' ? parseExactly(text) : text;
}

/** What keeps a case from being completed. */
function shortfalls(runtime: Runtime, { expected, result, answer }: Case, attempt: Attempt, chat?: Chat): string[] {
  const redact = (value: unknown) => (chat ? parseExactly(chat.redact(JSON.stringify(value))) : value);
  const own = attempt.calls.filter(({ skill }) => expected.includes(skill));
  const results = own.flatMap((call) => (call.result.error ? [] : [redact(wholeOf(runtime, call.result))]));
  const differences = results.map((data) =>
    result === undefined ? [] : [...mismatches(result, data, 'result').take(5)],
  );
  const isFollowed = result === undefined && own.length === 0 && isRight(expected, attempt.chosen);
  const ofSkill = isFollowed
    ? []
    : (differences.find(({ length }) => length === 0) ??
      differences.at(-1) ?? [expected.length > 0 ? 'no call of the expected skill succeeded' : 'a skill was called']);
  if (!chat) return ofSkill;
  if (attempt.answer === undefined) return [...ofSkill, 'the model never came to an answer'];
  const said = folded(attempt.answer);
  const missing = (answer ?? []).filter((text) => !said.includes(folded(text)));
  return [...ofSkill, ...missing.map((text) => `the answer lacks ${JSON.stringify(text)}`)];
}

const isRight = (expected: string[], chosen: string | null) =>
  chosen === null ? expected.length === 0 : expected.includes(chosen);

async function tryCase(runtime: Runtime, bench: Bench, one: Case, chat: Chat | undefined): Promise<CaseReport> {
  const { line, request, expected, input, result, answer } = one;
  const attempt = await (chat ? byModel(bench, one, chat) : bySearch(bench, one));
  const { chosen } = attempt;
  const calls = attempt.calls.map(({ skill, result: { error, meta } }) => ({
    skill,
    code: error?.code ?? null,
    ran: Boolean(meta.attempts),
    executionId: meta.executionId as string | null,
  }));
  const hasCheck = chat ? result !== undefined || answer !== undefined : result !== undefined && input !== undefined;
  const problems =
    bench.run && hasCheck && !calls.some(isWaiting) ? shortfalls(runtime, one, attempt, chat) : undefined;
  const completed = problems ? problems.length === 0 : null;
  return {
    line,
    request,
    expected,
    chosen,
    right: isRight(expected, chosen),
    calls,
    completed,
    problems: problems ?? [],
  };
}

export async function evaluate(runtime: Runtime, file: string, options: EvalOptions = {}): Promise<EvalReport> {
  validateOptions(shape, options, 'eval(casesFile, options)');
  const { only, files, maxTools, endpoint, model, run = false, signal } = options;
  if ((endpoint === undefined) !== (model === undefined))
    throw new SandboxError(
      'INVALID_INPUT',
      'An endpoint and a model go together.',
      'Give both, or neither to score the built-in search.',
    );
  const chat = endpoint === undefined ? undefined : openChat(endpoint, options);
  const toolbox = new Toolbox(runtime, { only, files, maxTools, caller: CALLER });
  const skills = await toolbox.skills();
  const names = skills.map(({ name }) => name);
  const reports: CaseReport[] = [];
  for (const one of readCases(requireText(file, 'The file of cases'), names)) {
    signal?.throwIfAborted();
    reports.push(await tryCase(runtime, { toolbox, skills, run, signal }, one, chat));
  }
  signal?.throwIfAborted();
  return score(reports, model ?? null);
}
