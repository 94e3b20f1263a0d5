/** Finds a skill's input in the arguments `input` and `inputJson`. Clients and models often send an object as text. */
import { parseJson } from '../json.ts';
import type { ManifestFields } from '../skill/manifest-parser.ts';
import { invalidArguments, parseJsonArgument, type ToolArguments } from './arguments.ts';
import { inferTypes } from './tool-schema.ts';

const INPUT_LABEL = 'The argument "input"';

function isArrayText(text: string): boolean {
  try {
    return Array.isArray(parseJson(text));
  } catch {
    return false;
  }
}

/** With no schema, `input` is declared to be an object. So the text of an object is one, and other text stays text. */
function parseWithoutSchema(text: string): unknown {
  if (/^\s*\{\s*["}]/.test(text)) return parseJsonArgument(text, INPUT_LABEL);
  if (!isArrayText(text)) return text;
  throw invalidArguments(
    `${INPUT_LABEL} is text that could mean an array or a string. Nothing was run.`,
    'Pass it as "inputJson" instead: [1] is then an array, and "[1]" a string.',
  );
}

function parseStringInput(text: string, schema: ManifestFields | undefined): unknown {
  if (!schema) return parseWithoutSchema(text);
  if (inferTypes(schema).includes('string')) return text;
  return text === '' ? undefined : parseJsonArgument(text, INPUT_LABEL);
}

/** `schema` is the skill's, as it is shown. */
export function resolveInput(
  { input, inputJson, ...rest }: ToolArguments,
  schema: ManifestFields | undefined,
): ToolArguments {
  if (inputJson === undefined)
    return { ...rest, input: typeof input === 'string' ? parseStringInput(input, schema) : (input ?? undefined) };
  // Models write null, an empty string or an empty object for what they mean to leave out.
  if (!['null', '""', '{}'].includes(JSON.stringify(input ?? null)))
    throw invalidArguments('Give "input" or "inputJson", and not both.');
  return { ...rest, input: parseJsonArgument(inputJson, 'The argument "inputJson"') };
}
