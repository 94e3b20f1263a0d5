/** Derives a skill's input from the tool arguments `input` and `inputJson`. Models often send an object as a string. */
import { tryOrUndefined } from '../errors.ts';
import { parseJson } from '../json.ts';
import type { ManifestFields } from '../skill/manifest-parser.ts';
import { invalidArguments, parseJsonArgument, type ToolArguments } from './arguments.ts';
import { inferTypes } from './tool-schema.ts';

const INPUT_LABEL = 'The argument "input"';

/** Without a schema, `input` is advertised as an object. So a JSON object is parsed, and other text stays a string. */
function parseWithoutSchema(text: string): unknown {
  if (/^\s*\{\s*["}]/.test(text)) return parseJsonArgument(text, INPUT_LABEL);
  if (!Array.isArray(tryOrUndefined(() => parseJson(text)))) return text;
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

/** `schema` is the skill's simplified input schema, which is what the model saw. */
export function resolveInput({ input, inputJson, ...rest }: ToolArguments, schema?: ManifestFields): ToolArguments {
  if (inputJson === undefined)
    return { ...rest, input: typeof input === 'string' ? parseStringInput(input, schema) : (input ?? undefined) };
  // Models send null, an empty string or an empty object for an argument that they mean to omit.
  if (!['null', '""', '{}'].includes(JSON.stringify(input ?? null)))
    throw invalidArguments('Give "input" or "inputJson", but not both.');
  return { ...rest, input: parseJsonArgument(inputJson, 'The argument "inputJson"') };
}
