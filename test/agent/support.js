import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after } from 'node:test';
import { Toolbox } from '../../src/agent/toolbox.ts';
import { createOperations } from '../../src/operations/operations.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { skillsFolder } from '../support/catalog.js';
import { folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const runtimes = [];
after(() => Promise.all(runtimes.map((runtime) => runtime.close())));

/** Opens a toolbox with its own state. `skills` may be a directory, and `policy` a function of that directory. */
export function openToolbox(skills, { policy, ...options } = {}) {
  const home = typeof skills === 'string' ? skills : skillsFolder(skills);
  const state = join(folder(), 'state');
  const setup = { skills: [home], state, policy: typeof policy === 'function' ? policy(home) : policy };
  const runtime = new Runtime(setup, { isLongLived: false });
  runtimes.push(runtime);
  const another = (more) => new Toolbox(runtime, { ...options, ...more });
  return { toolbox: another(), another, home, state, sandbox: createOperations(runtime) };
}

export const skillTools = async (toolbox) =>
  Object.fromEntries((await toolbox.list()).filter(({ skill }) => skill).map((tool) => [tool.skill, tool]));

export const toolCallMessage = (name, args = {}) => ({
  role: 'assistant',
  content: null,
  tool_calls: [
    {
      id: 'c1',
      type: 'function',
      function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
    },
  ],
});

/** Serves a fake model on loopback. `script` maps each request to the model's turns. A string is a final answer. */
export async function serveScriptedModel(script) {
  const server = await serve((_request, response, body) => {
    const { messages } = JSON.parse(body);
    const turns = script[messages.find(({ role }) => role === 'user').content];
    const turn = turns[Math.min(messages.filter(({ role }) => role === 'assistant').length, turns.length - 1)];
    const said = typeof turn === 'function' ? turn(JSON.parse(messages.at(-1).content)) : turn;
    const message = typeof said === 'string' ? { role: 'assistant', content: said } : said;
    response.end(JSON.stringify({ choices: [{ message }] }));
  });
  return { ...server, endpoint: `${server.url}/v1` };
}

/** The keywords that Gemini's function declarations allow for each type. They are the strictest of the model APIs. */
const PORTABLE_KEYWORDS = {
  object: ['properties', 'required', 'additionalProperties'],
  array: ['items', 'minItems', 'maxItems'],
  string: ['enum', 'format', 'minLength', 'maxLength'],
  number: ['minimum', 'maximum'],
  integer: ['minimum', 'maximum'],
  boolean: [],
};

export function assertPortable(schema) {
  const { type, description: _, default: __, ...rest } = schema;
  const { properties = {}, required = [], items, additionalProperties, format = 'date-time' } = rest;
  const holds = (condition) => assert.ok(condition, JSON.stringify(schema));
  holds(typeof type === 'string' && Object.keys(rest).every((keyword) => PORTABLE_KEYWORDS[type].includes(keyword)));
  holds((rest.enum ?? []).every((value) => value && typeof value === 'string'));
  holds(format === 'date-time' && required.every((name) => Object.hasOwn(properties, name)));
  holds(type !== 'array' || items);
  for (const child of [...Object.values(properties), items, additionalProperties])
    if (typeof child === 'object') assertPortable(child);
}
