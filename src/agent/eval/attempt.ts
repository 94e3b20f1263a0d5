/** Puts one request to the built-in search, or to a model. */
import { randomUUID } from 'node:crypto';
import type { ListedSkill } from '../../operations/listing.ts';
import { toolNameOf } from '../names.ts';
import { promptOf } from '../prompt.ts';
import { fromThrown } from '../result.ts';
import type { ToolResult } from '../tool.ts';
import { noSuch, type Toolbox } from '../toolbox.ts';
import { DEFINE, readCall } from '../vendors.ts';
import type { Case } from './cases.ts';
import type { Chat } from './chat.ts';

export interface Bench {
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

const MOST_TURNS = 12;
const MOST_CALLS = 32;
const HARMLESS = ['search_skills', 'read_skill', 'read_result'];

/** The case's input is meant for the expected skill, so no other is run with it. */
export async function bySearch(
  { toolbox, run, signal }: Bench,
  { request, expected, input, files }: Case,
): Promise<Attempt> {
  const { data, error } = await toolbox.call('search_skills', { query: request, limit: 1 });
  if (error) throw new Error(error.message);
  const chosen = (data as { skills: { name: string }[] }).skills[0]?.name ?? null;
  if (!run || input === undefined || !chosen || !expected.includes(chosen)) return { chosen, calls: [] };
  const result = await toolbox.call('run_skill', { skill: chosen, input, files }, { signal });
  return { chosen, calls: [{ skill: chosen, result }] };
}

/** The skill that a tool call is about, even if its other arguments are wrong. */
async function skillIn(skills: ListedSkill[], name: string, args: () => unknown): Promise<ListedSkill | undefined> {
  if (name !== 'run_skill' && name !== 'read_skill')
    return skills.find((skill) => skill.hasEntry && toolNameOf(skill.name) === name);
  const { skill: written } = Object(await Promise.try(args).catch(() => undefined));
  return skills.find((skill) => typeof written === 'string' && skill.name === written.toLowerCase().split('/')[0]);
}

export async function byModel(
  { toolbox, skills, run, signal }: Bench,
  { request }: Case,
  chat: Chat,
): Promise<Attempt> {
  const [tools, prompt] = [(await toolbox.list()).map(DEFINE.openai), await promptOf(toolbox)];
  const messages: object[] = [
    ...(prompt ? [{ role: 'system', content: prompt }] : []),
    { role: 'user', content: request },
  ];
  const context = { taskId: `eval-${randomUUID()}`, signal };
  const calls: Attempt['calls'] = [];
  // To read a skill that is only instructions is to use it, unless the model goes on to call one.
  let followed: string | undefined;
  const ended = (answer?: string) => ({ chosen: calls[0]?.skill ?? followed ?? null, calls, answer });

  for (let turn = 0; turn < MOST_TURNS; turn++) {
    const message = await chat.send(messages, tools);
    const toolCalls = Array.isArray(message.tool_calls) ? message.tool_calls.slice(0, MOST_CALLS) : [];
    if (toolCalls.length === 0) return ended(textIn(message.content));
    messages.push({ ...message, role: 'assistant', tool_calls: toolCalls });
    for (const toolCall of toolCalls) {
      const { name, args, reply } = readCall({ ...toolCall, type: 'function' });
      const [skill, runs] = [await skillIn(skills, name, args), !HARMLESS.includes(name)];
      if (runs && !run && skill) return { chosen: skill.name, calls };
      // Even what looks like no skill is held back: one that is unhealthy, or new, is not in the list, and would run.
      const result =
        runs && !skill
          ? fromThrown(noSuch('skill', 'of that name'))
          : await Promise.try(() => toolbox.call(name, args(), context)).catch(fromThrown);
      if (skill && runs) calls.push({ skill: skill.name, result });
      if (skill && !runs && !skill.hasEntry && !result.error) followed ??= skill.name;
      messages.push(reply(result));
    }
  }
  return ended();
}

/** Some servers give a list of parts. */
const textIn = (content: unknown): string =>
  [content]
    .flat()
    .map((part) => (typeof part === 'string' ? part : Object(part).text))
    .filter((text) => typeof text === 'string')
    .join('');
