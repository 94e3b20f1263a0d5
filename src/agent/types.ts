/** What a model is shown of the catalog, whichever protocol carries it. */
import type { Envelope, EnvelopeError } from '../broker/envelope.ts';
import type { ExecOptions, InternalCallOptions } from '../runtime/call.ts';

export interface Tool {
  /** It fits `^[a-zA-Z0-9_-]{1,64}$`, and no other tool has it. */
  name: string;
  /** The skill that it calls. Null for the tools that search, read and run any skill. */
  skill: string | null;
  description: string;
  /** A JSON Schema whose type is `object`. */
  inputSchema: { type: 'object'; [keyword: string]: unknown };
  /** As MCP has them. */
  annotations: Record<'readOnlyHint' | 'destructiveHint' | 'idempotentHint' | 'openWorldHint', boolean>;
}

/** An envelope without stack traces, bulk, host paths or empty fields. */
export interface ToolResult {
  status: Envelope['status'];
  data: unknown;
  error: EnvelopeError | null;
  meta: Record<string, unknown>;
}

export interface ToolboxOptions
  extends Pick<ExecOptions, 'only' | 'caller'>,
    Pick<InternalCallOptions, 'secretSources' | 'tokenId'> {
  /** Past this many skills, none has a tool of its own. Default: 30. */
  maxTools?: number;
  /** The one folder that files come from, and that each execution's go to. Without it, calls have no files. */
  files?: string;
}

export type ToolContext = Pick<ExecOptions, 'taskId' | 'signal'> &
  Pick<InternalCallOptions, 'isConversation' | 'onEvent'>;
