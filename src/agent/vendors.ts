/** Tools, their calls and their results, as each vendor's API spells them. */
import { SandboxError } from '../errors.ts';
import { isMap } from '../skill/manifest-parser.ts';
import { parseJsonArgument } from './arguments.ts';
import { toVisibleJson } from './sanitize.ts';
import type { Tool, ToolResult } from './types.ts';

type Schema = Tool['inputSchema'];

export interface Vendors {
  /** Chat Completions, which most other servers speak too. */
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
  // Strict mode takes no optional property.
  'openai-responses': (tool) => ({ type: 'function', ...DEFINITION_FORMATTERS.openai(tool).function, strict: false }),
  anthropic: ({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema }),
};

export interface ParsedToolCall {
  name: string;
  /** Throws if they are not JSON, which is the model's to mend. */
  args(): unknown;
  reply(result: ToolResult): Vendors[Vendor]['result'];
}

/** Some servers give the arguments as an object, and some give no text where there are none. */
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
  throw new SandboxError(
    'INVALID_INPUT',
    'That is not a tool call.',
    "Pass one item of a message's tool_calls, one function_call item, or one tool_use block.",
  );
}
