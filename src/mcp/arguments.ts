/** Preserves a tool argument named `__proto__`, which the MCP SDK drops when it copies a call's arguments. */
import { randomUUID } from 'node:crypto';
import { isMap, type ManifestFields } from '../skill/manifest-parser.ts';

/** The key is renamed to this before the SDK sees the message, and renamed back afterwards. */
const PROTO_ALIAS = randomUUID();

function renameKey(fields: ManifestFields, from: string, to: string): ManifestFields {
  if (!Object.hasOwn(fields, from)) return fields;
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key === from ? to : key, value]));
}

/** Modifies the JSON-RPC message, or each message of a batch, in place. */
export function protectArguments(body: unknown): void {
  for (const message of [body].flat()) {
    const { method, params } = Object(message);
    if (method === 'tools/call' && isMap(params?.arguments))
      params.arguments = renameKey(params.arguments, '__proto__', PROTO_ALIAS);
  }
}

export const restoreArguments = (args: ManifestFields = {}): ManifestFields =>
  renameKey(args, PROTO_ALIAS, '__proto__');
