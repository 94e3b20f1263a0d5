/** Implements `sandbox eval`: runs each case in turn, and checks the outcome against what the case expects. */
import * as z from 'zod/mini';
import { invalidInput } from '../../errors.ts';
import { parseExactly } from '../../json.ts';
import { requireText, signalSchema } from '../../operations/validation.ts';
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

const { caller: _, workspace: __, ...toolOptions } = toolboxShape;
const modelOptions = { endpoint: z.string(), model: labelSchema, key: z.string() };
const optionsShape = { ...toolOptions, ...modelOptions, run: z.boolean(), signal: signalSchema };

const normalizeText = (text: string) => text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');

/** A model gets only a preview of a large result, but a case's expectation applies to the full result. */
function readFullResult({ services }: Runtime, { data, meta }: ToolResult): unknown {
  const { format, bytes } = Object(data);
  const stored = typeof meta.reference === 'string' && services.store.results.read(meta.reference, CALLER, 0, bytes);
  if (!stored) return data;
  const text = Buffer.from(stored.part).toString();
  return format === 'json' ? parseExactly(text) : text;
}

/** Returns why the skill's results do not meet the case, or an empty list if any one call's result does. */
function checkResults(runtime: Runtime, { expected, result }: EvalCase, attempt: Attempt, chat?: ChatClient): string[] {
  const calls = attempt.calls.filter(({ skill }) => expected.includes(skill));
  // No call is needed if the right choice was no skill, or a skill that is only instructions.
  if (result === undefined && calls.length === 0 && isRight(expected, attempt.chosen)) return [];
  let problems = [expected.length > 0 ? 'no call of the expected skill succeeded' : 'a skill was called'];
  for (const call of calls.filter((call) => !call.result.error)) {
    const data = readFullResult(runtime, call.result);
    const redacted = chat ? parseExactly(chat.redact(JSON.stringify(data))) : data;
    problems = result === undefined ? [] : [...findMismatches(result, redacted, 'result').take(5)];
    if (problems.length === 0) break;
  }
  return problems;
}

function checkAnswer(expected: string[], answer: string | undefined): string[] {
  if (answer === undefined) return ['the model gave no final answer'];
  const missing = expected.filter((text) => !normalizeText(answer).includes(normalizeText(text)));
  return missing.map((text) => `the answer lacks ${JSON.stringify(text)}`);
}

const isRight = (expected: string[], chosen: string | null) =>
  chosen === null ? expected.length === 0 : expected.includes(chosen);

async function evaluateCase(runtime: Runtime, context: EvalContext, evalCase: EvalCase, chat: ChatClient | undefined) {
  const { line, request, expected, input, result, answer } = evalCase;
  const attempt = await (chat ? attemptWithModel(context, request, chat) : attemptWithSearch(context, evalCase));
  const { chosen } = attempt;
  const calls = attempt.calls.map(({ skill, result: { error, meta } }) => ({
    skill,
    code: error?.code ?? null,
    ran: Boolean(meta.attempts),
    executionId: meta.executionId as string | null,
  }));
  const hasCheck = chat ? result !== undefined || answer !== undefined : result !== undefined && input !== undefined;
  const isChecked = context.run && hasCheck && !calls.some(awaitsApproval);
  const problems = isChecked ? checkResults(runtime, evalCase, attempt, chat) : [];
  if (isChecked && chat) problems.push(...checkAnswer(answer ?? [], attempt.answer));
  const completed = isChecked ? problems.length === 0 : null;
  return { line, request, expected, chosen, right: isRight(expected, chosen), calls, completed, problems };
}

export async function evaluate(runtime: Runtime, file: string, options: EvalOptions = {}): Promise<EvalReport> {
  validateOptions(optionsShape, options, 'eval(casesFile, options)');
  const { only, files, maxTools, endpoint, model, run = false, signal } = options;
  if ((endpoint === undefined) !== (model === undefined))
    throw invalidInput('An endpoint and a model must be given together.', 'Omit both to score the built-in search.');
  const chat = endpoint === undefined ? undefined : createChatClient(endpoint, options);
  const toolbox = new Toolbox(runtime, { only, files, maxTools, caller: CALLER });
  const skills = await toolbox.skills();
  const names = skills.map(({ name }) => name);
  const reports: CaseReport[] = [];
  for (const evalCase of readCases(requireText(file, 'The path of the cases file'), names)) {
    signal?.throwIfAborted();
    reports.push(await evaluateCase(runtime, { toolbox, skills, run, signal }, evalCase, chat));
  }
  signal?.throwIfAborted();
  return scoreCases(reports, model ?? null);
}
