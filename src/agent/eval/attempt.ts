/** Runs one evaluation case: gives its request to the built-in search or to a model, and records the chosen skill. */

import { randomUUID } from 'node:crypto';
import type { ListedSkill } from '../../operations/listing.ts';
import { foldName } from '../../skill-name.ts';
import { buildSystemPrompt } from '../system-prompt.ts';
import { toToolName } from '../tool-names.ts';
import { errorToResult } from '../tool-result.ts';
import { notFound, type Toolbox } from '../toolbox.ts';
import type { ToolResult } from '../types.ts';
import { DEFINITION_FORMATTERS, parseToolCall } from '../vendors.ts';
import type { EvalCase } from './cases.ts';
import type { ChatClient } from './chat-client.ts';

export interface EvalContext {
  toolbox: Toolbox;
  skills: ListedSkill[];
  /** If false, the choice of a skill is recorded, but no skill is run. */
  run: boolean;
  signal: AbortSignal | undefined;
}

export interface Attempt {
  chosen: string | null;
  calls: { skill: string; result: ToolResult }[];
  /** The model's final answer. Undefined if the attempt ended before the model gave one. */
  answer?: string;
}

const MAX_TURNS = 12;
const MAX_CALLS_PER_TURN = 32;
const READ_ONLY_TOOLS = ['search_skills', 'read_skill', 'read_result'];

/** Takes the top search result. The case's input is written for the expected skill, so no other skill is run. */
export async function attemptWithSearch({ toolbox, run, signal }: EvalContext, evalCase: EvalCase): Promise<Attempt> {
  const { request, expected, input, files } = evalCase;
  const { data, error } = await toolbox.call('search_skills', { query: request, limit: 1 });
  if (error) throw new Error(error.message);
  const chosen = (data as { skills: { name: string }[] }).skills[0]?.name ?? null;
  if (!run || input === undefined || !chosen || !expected.includes(chosen)) return { chosen, calls: [] };
  const result = await toolbox.call('run_skill', { skill: chosen, input, files }, { signal });
  return { chosen, calls: [{ skill: chosen, result }] };
}

/** Returns the skill that a tool call refers to, even if the call's other arguments are invalid. */
async function findCalledSkill(skills: ListedSkill[], name: string, args: () => unknown) {
  if (name !== 'run_skill' && name !== 'read_skill')
    return skills.find((skill) => skill.hasEntry && toToolName(skill.name) === name);
  const { skill: raw } = Object(await Promise.try(args).catch(() => undefined));
  return skills.find((skill) => typeof raw === 'string' && skill.name === foldName(raw).split('/')[0]);
}

/** Runs a tool-calling loop, as an agent would, until the model answers or runs out of turns. */
export async function attemptWithModel(evalContext: EvalContext, request: string, chat: ChatClient): Promise<Attempt> {
  const { toolbox, skills, run, signal } = evalContext;
  const tools = (await toolbox.list()).map(DEFINITION_FORMATTERS.openai);
  const prompt = await buildSystemPrompt(toolbox);
  const messages: object[] = prompt ? [{ role: 'system', content: prompt }] : [];
  messages.push({ role: 'user', content: request });
  const context = { taskId: `eval-${randomUUID()}`, signal };
  const calls: Attempt['calls'] = [];
  // Reading an instructions-only skill counts as choosing it, unless the model later runs a skill.
  let instructionsRead: string | undefined;
  const toAttempt = (answer?: string) => ({ chosen: calls[0]?.skill ?? instructionsRead ?? null, calls, answer });

  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const message = await chat.send(messages, tools);
    const toolCalls = Array.isArray(message.tool_calls) ? message.tool_calls.slice(0, MAX_CALLS_PER_TURN) : [];
    if (toolCalls.length === 0) return toAttempt(extractText(message.content));
    messages.push({ ...message, role: 'assistant', tool_calls: toolCalls });
    for (const toolCall of toolCalls) {
      const { name, args, reply } = parseToolCall({ ...toolCall, type: 'function' });
      const skill = await findCalledSkill(skills, name, args);
      const isRunTool = !READ_ONLY_TOOLS.includes(name);
      if (isRunTool && !run && skill) return { chosen: skill.name, calls };
      // Calls to unlisted skills are blocked too: an unhealthy or newly added skill is unlisted, but would run.
      const result =
        isRunTool && !skill
          ? errorToResult(notFound('skill', 'of that name'))
          : await Promise.try(() => toolbox.call(name, args(), context)).catch(errorToResult);
      if (skill && isRunTool) calls.push({ skill: skill.name, result });
      if (skill && !isRunTool && !skill.hasEntry && !result.error) instructionsRead ??= skill.name;
      messages.push(reply(result));
    }
  }
  return toAttempt();
}

/** A message's content is a string or, on some servers, a list of parts. */
function extractText(content: unknown): string {
  const texts = [content].flat().map((part) => (typeof part === 'string' ? part : Object(part).text));
  return texts.filter((text) => typeof text === 'string').join('');
}
