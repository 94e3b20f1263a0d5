/** The types of tools and tool results, shared by the library and the MCP server. */
import type { Envelope, EnvelopeError } from '../broker/envelope.ts';
import type { ExecOptions, InternalCallOptions } from '../runtime/call.ts';

export interface Tool {
  /** Unique, and matches `^[a-zA-Z][a-zA-Z0-9_-]{0,43}$`. */
  name: string;
  /** The skill that the tool calls. Null for the built-in tools. */
  skill: string | null;
  description: string;
  /** A JSON Schema whose type is `object`. */
  inputSchema: { type: 'object'; [keyword: string]: unknown };
  /** The tool annotations that MCP defines. */
  annotations: Record<'readOnlyHint' | 'destructiveHint' | 'idempotentHint' | 'openWorldHint', boolean>;
}

/** An envelope without stack traces, long logs, host paths or empty fields. */
export interface ToolResult {
  status: Envelope['status'];
  data: unknown;
  error: EnvelopeError | null;
  meta: Record<string, unknown>;
}

export interface ToolboxOptions
  extends Pick<ExecOptions, 'only' | 'caller'>,
    Pick<InternalCallOptions, 'secretSources' | 'tokenId'> {
  /** If there are more skills than this, only the built-in tools are listed. Default: 30. */
  maxTools?: number;
  /** The only directory that input files come from and output files go to. Without it, calls cannot use files. */
  files?: string;
  /** The project that every call works in. Skills start at its root, and their changes are saved there. */
  workspace?: string;
}

/** How the calls of a toolbox get files, which the tools' definitions have to say. */
export interface FileAccess {
  /** There is a folder for the argument `files`. */
  hasFiles: boolean;
  workspace: string | undefined;
}

export type ToolContext = Pick<ExecOptions, 'taskId' | 'signal'> &
  Pick<InternalCallOptions, 'isConversation' | 'onEvent' | 'presentQueued' | 'askAboutChanges'>;
