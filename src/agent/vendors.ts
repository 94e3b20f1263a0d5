/** Converts tool definitions, calls and results to and from the formats of the OpenAI and Anthropic APIs. */
import { invalidInput } from '../errors.ts';
import { isMap } from '../skill/manifest-parser.ts';
import { parseJsonArgument } from './arguments.ts';
import { toVisibleJson } from './sanitize.ts';
import type { Tool, ToolResult } from './types.ts';

type Schema = Tool['inputSchema'];

export interface Vendors {
  /** The Chat Completions format, which most other servers also accept. */
  openai: {
    definition: { type: 'function'; function: { name: string; description: string; parameters: Schema } };
    call: { id: string; type?: 'function' | 'custom'; function?: { name: string; arguments?: unknown } };
    result: { role: 'tool'; tool_call_id: string; content: string };
  };
  'openai-responses': {
    definition: { type: 'function'; name: string; description: string; parameters: Schema; strict: false };
    call: { type: 'function_call'; call_id: string; name: string; arguments?: unknown };
    result: { type: 'function_call_output'; call_id: string; output: string };
  };
  anthropic: {
    definition: { name: string; description: string; input_schema: Schema };
    call: { type: 'tool_use'; id: string; name: string; input?: unknown };
    result: { type: 'tool_result'; tool_use_id: string; content: string; is_error: boolean };
  };
}
export type Vendor = keyof Vendors;

export const DEFINITION_FORMATTERS: { [Name in Vendor]: (tool: Tool) => Vendors[Name]['definition'] } = {
  openai: ({ name, description, inputSchema: parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }),
  // Strict mode is off because it does not allow optional properties.
  'openai-responses': (tool) => ({ type: 'function', ...DEFINITION_FORMATTERS.openai(tool).function, strict: false }),
  anthropic: ({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema }),
};

export interface ParsedToolCall {
  name: string;
  /** Throws if the arguments are not valid JSON. That error goes back to the model, which can correct the call. */
  args(): unknown;
  reply(result: ToolResult): Vendors[Vendor]['result'];
}

/** Some servers send the arguments as an object instead of JSON text, and some send an empty string for none. */
const nameAndArguments = (name: unknown, raw: unknown) => ({
  name: typeof name === 'string' ? name : '',
  args: () => (typeof raw === 'string' ? parseJsonArgument(raw.trim() || '{}', "A tool's arguments") : raw),
});

export function parseToolCall(toolCall: unknown): ParsedToolCall {
  const call = isMap(toolCall) ? toolCall : {};
  const raw = call.call_id ?? call.id ?? '';
  const id = typeof raw === 'object' ? '' : String(raw);
  if (call.type === 'tool_use')
    return {
      ...nameAndArguments(call.name, call.input),
      reply: (result) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: toVisibleJson(result),
        is_error: !!result.error,
      }),
    };
  if (call.type === 'function_call')
    return {
      ...nameAndArguments(call.name, call.arguments),
      reply: (result) => ({ type: 'function_call_output', call_id: id, output: toVisibleJson(result) }),
    };
  if (isMap(call.function) || call.type === 'function' || call.type === 'custom')
    return {
      ...nameAndArguments(Object(call.function).name, Object(call.function).arguments),
      reply: (result) => ({ role: 'tool', tool_call_id: id, content: toVisibleJson(result) }),
    };
  const hint = "Pass one item of a message's tool_calls, one function_call item, or one tool_use block.";
  throw invalidInput('The argument is not a tool call.', hint);
}
