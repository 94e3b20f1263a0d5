/** Defines and validates the arguments that a model may pass to a tool. No other argument can reach a call. */
import * as z from 'zod/mini';
import { getErrorMessage, invalidInput } from '../errors.ts';
import { parseKeepingFloats, restoreDoubles } from '../json.ts';
import { execOptionSchemas, toInputBuffer } from '../runtime/call.ts';
import { parseWithSchema } from '../schema-errors.ts';
import { isMap, type ManifestFields } from '../skill/manifest-parser.ts';
import { toSingleLine } from './sanitize.ts';

const text = { type: 'string' };
const texts = { type: 'array', items: text };

/** For each argument: the zod schema that validates it, and the JSON Schema that the model is shown. */
const ARGUMENTS = {
  skill: [z.string().check(z.minLength(1), z.maxLength(2000)), text],
  input: [z.unknown(), { type: 'object', additionalProperties: true }],
  inputJson: [z.string(), { ...text, description: 'Instead of input: any other value, as JSON text' }],
  args: [execOptionSchemas.args, texts],
  stdin: [z.string(), text],
  command: [execOptionSchemas.command, text],
  files: [
    execOptionSchemas.files.check(z.maxLength(1000)),
    { ...texts, description: 'Paths in the shared folder, to copy into the working directory' },
  ],
  approval: [execOptionSchemas.approval, text],
  query: [z.string(), text],
  namespace: [z.string().check(z.maxLength(128)), text],
  limit: [z.int().check(z.gte(1), z.lte(50)), { type: 'integer' }],
  file: [z.string(), text],
  offset: [z.int().check(z.nonnegative()), { type: 'integer' }],
  reference: [z.string(), text],
} as const;

export type ArgumentName = keyof typeof ARGUMENTS;
export type ToolArguments = { [Key in ArgumentName]?: z.infer<(typeof ARGUMENTS)[Key][0]> };

export const schemaProperties = (fields: readonly ArgumentName[]): Partial<Record<ArgumentName, object>> =>
  Object.fromEntries(fields.map((field) => [field, structuredClone(ARGUMENTS[field][1])]));

export const invalidArguments = (message: string, hint = 'Correct the arguments.') => invalidInput(message, hint);

export function parseJsonArgument(text: string, label: string): unknown {
  toInputBuffer(text);
  try {
    return parseKeepingFloats(text);
  } catch (error) {
    throw invalidArguments(`${label} must be valid JSON: ${getErrorMessage(error)}. Nothing was run.`);
  }
}

export function requireObject(args: unknown): ManifestFields {
  if (isMap(args) || args === undefined || args === null) return args ?? {};
  throw invalidArguments("A tool's arguments must be a JSON object.");
}

/** Validates a tool's arguments. Null and the empty string count as omitted, because models use them that way. */
export function parseArguments(args: unknown, fields: readonly ArgumentName[]): ToolArguments {
  const provided = Object.entries(requireObject(args))
    .filter(([key, value]) => key === 'input' || (value !== undefined && value !== null && value !== ''))
    .map(([key, value]) => [key, key === 'input' ? value : restoreDoubles(value)] as const);
  for (const [key, value] of provided) {
    const field = fields.find((field) => field === key);
    if (!field) throw invalidInput(`There is no argument "${toSingleLine(key, 80)}".`, `Use ${fields.join(', ')}.`);
    parseWithSchema(ARGUMENTS[field][0], value, (problems) => invalidArguments(`${problems}.`), field);
  }
  return Object.fromEntries(provided);
}

export function requireArgument(args: ToolArguments, field: 'skill' | 'reference'): string {
  const value = args[field];
  if (value === undefined) throw invalidArguments(`\`${field}\` is required.`);
  return value;
}
