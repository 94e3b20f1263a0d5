/** Finds a skill's input in the arguments `input` and `inputJson`. Clients and models often send an object as text. */
import { parseJson } from '../json.ts';
import type { Fields } from '../skill/manifest-text.ts';
import { type Arguments, badArguments, parseArgument } from './arguments.ts';
import { typesOf } from './schema.ts';

const INPUT = 'The argument "input"';

function isArrayText(text: string): boolean {
  try {
    return Array.isArray(parseJson(text));
  } catch {
    return false;
  }
}

/** With no schema, `input` is declared to be an object. So the text of an object is one, and other text stays text. */
function readUntyped(text: string): unknown {
  if (/^\s*\{\s*["}]/.test(text)) return parseArgument(text, INPUT);
  if (!isArrayText(text)) return text;
  throw badArguments(
    `${INPUT} is text that could mean an array or a string. Nothing was run.`,
    'Pass it as "inputJson" instead: [1] is then an array, and "[1]" a string.',
  );
}

function readText(text: string, schema: Fields | undefined): unknown {
  if (!schema) return readUntyped(text);
  if (typesOf(schema).includes('string')) return text;
  return text === '' ? undefined : parseArgument(text, INPUT);
}

/** `schema` is the skill's, as it is shown. */
export function resolveInput({ input, inputJson, ...rest }: Arguments, schema: Fields | undefined): Arguments {
  if (inputJson === undefined)
    return { ...rest, input: typeof input === 'string' ? readText(input, schema) : (input ?? undefined) };
  // Models write null, an empty string or an empty object for what they mean to leave out.
  if (!['null', '""', '{}'].includes(JSON.stringify(input ?? null)))
    throw badArguments('Give "input" or "inputJson", and not both.');
  return { ...rest, input: parseArgument(inputJson, 'The argument "inputJson"') };
}
