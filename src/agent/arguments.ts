/** Defines and validates the arguments that a model may pass to a tool. No other argument can reach a call. */
import * as z from 'zod/mini';
import { getErrorMessage, SandboxError } from '../errors.ts';
import { parseKeepingFloats, restoreDoubles } from '../json.ts';
import { execOptionSchemas, toInputBuffer } from '../runtime/call.ts';
import { isMap, type ManifestFields } from '../skill/manifest-parser.ts';
import { toSingleLine } from './sanitize.ts';

const text = { type: 'string' };
const texts = { type: 'array', items: text };

/** For each argument: its validator, the rule in words for error messages, and the JSON Schema shown to the model. */
const ARGUMENTS = {
  skill: [z.string().check(z.minLength(1), z.maxLength(2000)), "a skill's name", text],
  input: [z.unknown(), 'JSON', { type: 'object', additionalProperties: true }],
  inputJson: [z.string(), 'JSON text', { ...text, description: 'Instead of input: any other value, as JSON text' }],
  args: [execOptionSchemas.args, 'a list of strings', texts],
  stdin: [z.string(), 'a string', text],
  command: [execOptionSchemas.command, 'shell text', text],
  files: [
    execOptionSchemas.files.check(z.maxLength(1000)),
    'a list of paths',
    { ...texts, description: 'Paths in the shared folder, to copy into the working directory' },
  ],
  approval: [execOptionSchemas.approval, "an approval's id", text],
  query: [z.string(), 'a string', text],
  namespace: [z.string().check(z.maxLength(128)), "a namespace's name", text],
  limit: [z.int().check(z.gte(1), z.lte(50)), 'a whole number from 1 to 50', { type: 'integer' }],
  file: [z.string(), "the path of one of the skill's files", text],
  offset: [z.int().check(z.nonnegative()), 'the nextOffset of the page before', { type: 'integer' }],
  reference: [z.string(), 'the reference of a preview', text],
} as const;

export type ArgumentName = keyof typeof ARGUMENTS;
export type ToolArguments = { [Key in ArgumentName]?: z.infer<(typeof ARGUMENTS)[Key][0]> };

export const schemaProperties = (fields: readonly ArgumentName[]): Partial<Record<ArgumentName, object>> =>
  Object.fromEntries(fields.map((field) => [field, structuredClone(ARGUMENTS[field][2])]));

export const invalidArguments = (message: string, hint = 'Correct the arguments, and call again.') =>
  new SandboxError('INVALID_INPUT', message, hint);

export function parseJsonArgument(text: string, what: string): unknown {
  toInputBuffer(text);
  try {
    return parseKeepingFloats(text);
  } catch (error) {
    throw invalidArguments(`${what} must be valid JSON: ${getErrorMessage(error)}. Nothing was run.`);
  }
}

export function requireObject(args: unknown): ManifestFields {
  if (isMap(args) || args === undefined || args === null) return args ?? {};
  throw invalidArguments("A tool's arguments must be a JSON object.");
}

/** Validates a tool's arguments. Null and the empty string count as omitted, because models use them that way. */
export function parseArguments(args: unknown, fields: readonly ArgumentName[]): ToolArguments {
  const given = Object.entries(requireObject(args))
    .filter(([key, value]) => key === 'input' || (value !== undefined && value !== null && value !== ''))
    .map(([key, value]) => [key, key === 'input' ? value : restoreDoubles(value)] as const);
  for (const [key, value] of given) {
    const field = fields.find((field) => field === key);
    if (!field)
      throw invalidArguments(`There is no argument "${toSingleLine(key, 80)}".`, `It takes ${fields.join(', ')}.`);
    const [check, wanted] = ARGUMENTS[field];
    if (!check.safeParse(value).success) throw invalidArguments(`The argument "${field}" must be ${wanted}.`);
  }
  return Object.fromEntries(given);
}

export function requireArgument<Key extends ArgumentName>(
  given: ToolArguments,
  field: Key,
): NonNullable<ToolArguments[Key]> {
  const value = given[field];
  if (value === undefined || value === null) throw invalidArguments(`The argument "${field}" is missing.`);
  return value;
}
