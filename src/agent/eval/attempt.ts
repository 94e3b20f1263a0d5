/** Puts one request to the built-in search, or to a model. */
import { randomUUID } from 'node:crypto';
import type { ListedSkill } from '../../operations/listing.ts';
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
  /** Without it, no call of a skill is made. */
  run: boolean;
  signal: AbortSignal | undefined;
}

export interface Attempt {
  chosen: string | null;
  calls: { skill: string; result: ToolResult }[];
  /** The model's last message. Undefined if it never came to one. */
  answer?: string;
}

const MAX_TURNS = 12;
const MAX_CALLS_PER_TURN = 32;
const READ_ONLY_TOOLS = ['search_skills', 'read_skill', 'read_result'];

/** The case's input is meant for the expected skill, so no other is run with it. */
export async function attemptWithSearch(
  { toolbox, run, signal }: EvalContext,
  { request, expected, input, files }: EvalCase,
): Promise<Attempt> {
  const { data, error } = await toolbox.call('search_skills', { query: request, limit: 1 });
  if (error) throw new Error(error.message);
  const chosen = (data as { skills: { name: string }[] }).skills[0]?.name ?? null;
  if (!run || input === undefined || !chosen || !expected.includes(chosen)) return { chosen, calls: [] };
  const result = await toolbox.call('run_skill', { skill: chosen, input, files }, { signal });
  return { chosen, calls: [{ skill: chosen, result }] };
}

/** The skill that a tool call is about, even if its other arguments are wrong. */
async function findCalledSkill(
  skills: ListedSkill[],
  name: string,
  args: () => unknown,
): Promise<ListedSkill | undefined> {
  if (name !== 'run_skill' && name !== 'read_skill')
    return skills.find((skill) => skill.hasEntry && toToolName(skill.name) === name);
  const { skill: raw } = Object(await Promise.try(args).catch(() => undefined));
  return skills.find((skill) => typeof raw === 'string' && skill.name === raw.toLowerCase().split('/')[0]);
}

export async function attemptWithModel(
  { toolbox, skills, run, signal }: EvalContext,
  { request }: EvalCase,
  chat: ChatClient,
): Promise<Attempt> {
  const [tools, prompt] = [(await toolbox.list()).map(DEFINITION_FORMATTERS.openai), await buildSystemPrompt(toolbox)];
  const messages: object[] = [
    ...(prompt ? [{ role: 'system', content: prompt }] : []),
    { role: 'user', content: request },
  ];
  const context = { taskId: `eval-${randomUUID()}`, signal };
  const calls: Attempt['calls'] = [];
  // To read a skill that is only instructions is to use it, unless the model goes on to call one.
  let instructionsRead: string | undefined;
  const toAttempt = (answer?: string) => ({ chosen: calls[0]?.skill ?? instructionsRead ?? null, calls, answer });

  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const message = await chat.send(messages, tools);
    const toolCalls = Array.isArray(message.tool_calls) ? message.tool_calls.slice(0, MAX_CALLS_PER_TURN) : [];
    if (toolCalls.length === 0) return toAttempt(extractText(message.content));
    messages.push({ ...message, role: 'assistant', tool_calls: toolCalls });
    for (const toolCall of toolCalls) {
      const { name, args, reply } = parseToolCall({ ...toolCall, type: 'function' });
      const [skill, isRunTool] = [await findCalledSkill(skills, name, args), !READ_ONLY_TOOLS.includes(name)];
      if (isRunTool && !run && skill) return { chosen: skill.name, calls };
      // Even what looks like no skill is held back: one that is unhealthy, or new, is not in the list, and would run.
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

/** Some servers give a list of parts. */
const extractText = (content: unknown): string =>
  [content]
    .flat()
    .map((part) => (typeof part === 'string' ? part : Object(part).text))
    .filter((text) => typeof text === 'string')
    .join('');
