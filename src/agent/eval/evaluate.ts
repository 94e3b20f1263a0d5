/** Implements `sandbox eval`: runs each case in turn, and checks the outcome against what the case expects. */

import * as z from 'zod/mini';
import { SandboxError } from '../../errors.ts';
import { parseExactly } from '../../json.ts';
import { requireText, signalSchema as signalShape } from '../../operations/validation.ts';
import { findMismatches } from '../../quality/match.ts';
import { labelSchema, validateOptions } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { Toolbox, toolboxShape } from '../toolbox.ts';
import type { ToolResult } from '../types.ts';
import { type Attempt, attemptWithModel, attemptWithSearch, type EvalContext } from './attempt.ts';
import { type EvalCase, readCases } from './cases.ts';
import { type ChatClient, createChatClient } from './chat-client.ts';
import { awaitsApproval, type CaseReport, type EvalOptions, type EvalReport, scoreCases } from './report.ts';

/** Evaluations use their own caller name, so that they never consume an approval given for real work. */
const CALLER = 'eval';

const { caller: _, ...view } = toolboxShape;
const optionsShape = {
  ...view,
  endpoint: z.string(),
  model: labelSchema,
  key: z.string(),
  run: z.boolean(),
  signal: signalShape,
};

const normalizeText = (text: string) => text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');

/** A model gets only a preview of a large result, but a case's expectation applies to the full result. */
function readFullResult({ services: host }: Runtime, { data, meta }: ToolResult): unknown {
  const { format, bytes } = Object(data);
  const stored = typeof meta.reference === 'string' && host.store.results.read(meta.reference, CALLER, 0, bytes);
  if (!stored) return data;
  const text = Buffer.from(stored.part).toString();
  return format === 'json' ? parseExactly(text) : text;
}

/** Returns the reasons why a case does not count as completed, or an empty list if it does. */
function findProblems(
  runtime: Runtime,
  { expected, result, answer }: EvalCase,
  attempt: Attempt,
  chat?: ChatClient,
): string[] {
  const redact = (value: unknown) => (chat ? parseExactly(chat.redact(JSON.stringify(value))) : value);
  const expectedCalls = attempt.calls.filter(({ skill }) => expected.includes(skill));
  const results = expectedCalls.flatMap((call) =>
    call.result.error ? [] : [redact(readFullResult(runtime, call.result))],
  );
  const differences = results.map((data) =>
    result === undefined ? [] : [...findMismatches(result, data, 'result').take(5)],
  );
  const onlyReadInstructions = result === undefined && expectedCalls.length === 0 && isRight(expected, attempt.chosen);
  const skillProblems = onlyReadInstructions
    ? []
    : (differences.find(({ length }) => length === 0) ??
      differences.at(-1) ?? [expected.length > 0 ? 'no call of the expected skill succeeded' : 'a skill was called']);
  if (!chat) return skillProblems;
  if (attempt.answer === undefined) return [...skillProblems, 'the model never came to an answer'];
  const answerText = normalizeText(attempt.answer);
  const missing = (answer ?? []).filter((text) => !answerText.includes(normalizeText(text)));
  return [...skillProblems, ...missing.map((text) => `the answer lacks ${JSON.stringify(text)}`)];
}

const isRight = (expected: string[], chosen: string | null) =>
  chosen === null ? expected.length === 0 : expected.includes(chosen);

async function evaluateCase(
  runtime: Runtime,
  context: EvalContext,
  evalCase: EvalCase,
  chat: ChatClient | undefined,
): Promise<CaseReport> {
  const { line, request, expected, input, result, answer } = evalCase;
  const attempt = await (chat ? attemptWithModel(context, evalCase, chat) : attemptWithSearch(context, evalCase));
  const { chosen } = attempt;
  const calls = attempt.calls.map(({ skill, result: { error, meta } }) => ({
    skill,
    code: error?.code ?? null,
    ran: Boolean(meta.attempts),
    executionId: meta.executionId as string | null,
  }));
  const hasCheck = chat ? result !== undefined || answer !== undefined : result !== undefined && input !== undefined;
  const problems =
    context.run && hasCheck && !calls.some(awaitsApproval) ? findProblems(runtime, evalCase, attempt, chat) : undefined;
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
  validateOptions(optionsShape, options, 'eval(casesFile, options)');
  const { only, files, maxTools, endpoint, model, run = false, signal } = options;
  if ((endpoint === undefined) !== (model === undefined))
    throw new SandboxError(
      'INVALID_INPUT',
      'An endpoint and a model go together.',
      'Give both, or neither to score the built-in search.',
    );
  const chat = endpoint === undefined ? undefined : createChatClient(endpoint, options);
  const toolbox = new Toolbox(runtime, { only, files, maxTools, caller: CALLER });
  const skills = await toolbox.skills();
  const names = skills.map(({ name }) => name);
  const reports: CaseReport[] = [];
  for (const evalCase of readCases(requireText(file, 'The file of cases'), names)) {
    signal?.throwIfAborted();
    reports.push(await evaluateCase(runtime, { toolbox, skills, run, signal }, evalCase, chat));
  }
  signal?.throwIfAborted();
  return scoreCases(reports, model ?? null);
}
