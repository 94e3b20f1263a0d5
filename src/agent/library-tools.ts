/** Implements the library's `sandbox.tools()`, for programs that call a model's API themselves. */
import { invalidInput } from '../errors.ts';
import { execOptionSchemas, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { buildSystemPrompt } from './system-prompt.ts';
import { errorToResult } from './tool-result.ts';
import { Toolbox, toolboxShape } from './toolbox.ts';
import type { ToolboxOptions, ToolContext } from './types.ts';
import { DEFINITION_FORMATTERS, parseToolCall, type Vendor, type Vendors } from './vendors.ts';

export type ToolsOptions = Omit<ToolboxOptions, 'secretSources' | 'tokenId'>;
type CallOptions = Pick<ToolContext, 'taskId' | 'signal'>;
type ResultFor<Call> = {
  [Name in Vendor]: Call extends Vendors[Name]['call'] ? Vendors[Name]['result'] : never;
}[Vendor];

export interface Tools {
  /** Returns the value for a request's `tools` field. The catalog can change, so call this for each request. */
  definitions<Name extends Vendor>(format: Name): Promise<Vendors[Name]['definition'][]>;
  /** Returns text for a system prompt that lists the skills, or an empty string if there are none. */
  prompt(): Promise<string>;
  /** Runs a tool call, and returns the result in the same API's format. A model's or skill's error is a result too. */
  call<Call extends Vendors[Vendor]['call']>(toolCall: Call, options?: CallOptions): Promise<ResultFor<Call>>;
}

export function createTools(runtime: Runtime, options: ToolsOptions = {}, defaultWorkspace?: string): Tools {
  validateOptions(toolboxShape, options, 'tools(options)');
  const toolbox = new Toolbox(runtime, { ...options, workspace: options.workspace ?? defaultWorkspace });
  return {
    async definitions(format) {
      if (Object.hasOwn(DEFINITION_FORMATTERS, format))
        return (await toolbox.list()).map(DEFINITION_FORMATTERS[format]);
      const hint = `The formats are ${Object.keys(DEFINITION_FORMATTERS).join(', ')}.`;
      throw invalidInput(`There is no format "${String(format)}".`, hint);
    },
    prompt: () => buildSystemPrompt(toolbox),
    async call<Call>(toolCall: Call, context: CallOptions = {}) {
      const { taskId, signal } = execOptionSchemas;
      validateOptions({ taskId, signal }, context, 'call(toolCall, options)');
      const { name, args, reply } = parseToolCall(toolCall);
      const result = await Promise.try(() => toolbox.call(name, args(), context)).catch(errorToResult);
      return reply(result) as ResultFor<Call>;
    },
  };
}
