/** The toolbox for a program that talks to a model itself. */
import { SandboxError } from '../errors.ts';
import { execOptionSchemas, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { promptOf } from './prompt.ts';
import { fromThrown } from './result.ts';
import type { ToolboxOptions, ToolContext } from './tool.ts';
import { Toolbox, toolboxShape } from './toolbox.ts';
import { DEFINE, readCall, type Vendor, type Vendors } from './vendors.ts';

export type ToolsOptions = Omit<ToolboxOptions, 'secretSources' | 'tokenId'>;
type CallOptions = Pick<ToolContext, 'taskId' | 'signal'>;
type ResultFor<Call> = {
  [Name in Vendor]: Call extends Vendors[Name]['call'] ? Vendors[Name]['result'] : never;
}[Vendor];

export interface Tools {
  /** For a request's `tools`. They follow the catalog, so ask again for each request. */
  definitions<Name extends Vendor>(format: Name): Promise<Vendors[Name]['definition'][]>;
  /** A block for a system prompt that says which skills there are. Empty if there are none. */
  prompt(): Promise<string>;
  /** Answers one tool call in its own vendor's shape. Whatever a model or a skill does wrong is in that answer. */
  call<Call extends Vendors[Vendor]['call']>(toolCall: Call, options?: CallOptions): Promise<ResultFor<Call>>;
}

export function toolsOf(runtime: Runtime, options: ToolsOptions = {}): Tools {
  validateOptions(toolboxShape, options, 'tools(options)');
  const toolbox = new Toolbox(runtime, options);
  return {
    async definitions(format) {
      if (Object.hasOwn(DEFINE, format)) return (await toolbox.list()).map(DEFINE[format]);
      const hint = `The formats are ${Object.keys(DEFINE).join(', ')}.`;
      throw new SandboxError('INVALID_INPUT', `There is no format "${String(format)}".`, hint);
    },
    prompt: () => promptOf(toolbox),
    async call<Call>(toolCall: Call, context: CallOptions = {}) {
      validateOptions(
        { taskId: execOptionSchemas.taskId, signal: execOptionSchemas.signal },
        context,
        'call(toolCall, options)',
      );
      const { name, args, reply } = readCall(toolCall);
      return reply(await Promise.try(() => toolbox.call(name, args(), context)).catch(fromThrown)) as ResultFor<Call>;
    },
  };
}
