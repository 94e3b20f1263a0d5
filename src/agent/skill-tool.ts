/** Exposes one skill as a tool of its own: builds the tool's definition, and parses the tool's arguments. */
import type { CatalogEntry } from '../catalog/entry.ts';
import { parseExactly } from '../json.ts';
import { toPolicySubject } from '../operations/listing.ts';
import { isExplicitReadTier, resolvePolicy } from '../policy/effective.ts';
import { DEFAULT_WORKSPACE } from '../policy/settings.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { isMap, type ManifestFields } from '../skill/manifest-parser.ts';
import { type ArgumentName, parseArguments, requireObject, schemaProperties, type ToolArguments } from './arguments.ts';
import { resolveInput } from './input.ts';
import { toPortableSchema } from './portable-schema.ts';
import { toSingleLine } from './sanitize.ts';
import { isHashed, toToolName } from './tool-names.ts';
import { BRANCH_KEYWORDS, simplifySchema, withType } from './tool-schema.ts';
import type { FileAccess, Tool } from './types.ts';

/** The argument that lists input files, in a tool whose other arguments are the skill's own parameters. */
const FILES_ARGUMENT = '_files';

const WORKSPACE_NOTES = {
  write: " It runs in the user's project, takes the project's paths, and edits in place.",
  read: " It runs in the user's project, and takes the project's paths. It may only read them.",
  none: " It cannot see the user's project.",
};

/** Returns at most 1,024 characters, the limit of some APIs. A long description never displaces the usage notes. */
export function describeSkill(
  skill: Pick<CatalogEntry, 'name' | 'description' | 'whenToUse' | 'triggers' | 'doNotUseWhen'>,
  note = '',
): string {
  const part = (prefix: string, items: string[]) =>
    items.length > 0 ? ` ${prefix}: ${toSingleLine(items.join('; '), 200)}.` : '';
  const use = part('Use for', skill.triggers) + part('Do not use for', skill.doNotUseWhen) + note;
  const description = `${skill.description} ${skill.whenToUse}`.trim();
  return (toSingleLine(description, 1024 - use.length) || `The skill ${skill.name}.`) + use;
}

export const simplifiedSchemaOf = ({ parameters }: Pick<CatalogEntry, 'parameters'>): ManifestFields | undefined =>
  parameters === undefined ? undefined : simplifySchema(parseExactly(parameters));

/** Whether the skill's parameters can be the tool's own arguments. APIs require a plain object without branches. */
function isFlat(schema: ManifestFields | undefined): boolean {
  if (!schema || (schema.type ?? (schema.properties && 'object')) !== 'object') return false;
  if (Object.hasOwn(schema.properties ?? {}, FILES_ARGUMENT)) return false;
  return !BRANCH_KEYWORDS.flatMap((key) => schema[key] ?? []).some((branch) => isMap(branch) && branch.properties);
}

function wrapperArguments({ kind, form, parameters }: CatalogEntry): ArgumentName[] {
  if (parameters) return ['input'];
  return kind === 'host' || form === 'function' ? ['input', 'inputJson'] : ['input', 'inputJson', 'args', 'stdin'];
}

function buildInputSchema(entry: CatalogEntry, hasFiles: boolean): ManifestFields {
  const schema = simplifiedSchemaOf(entry);
  const { files } = schemaProperties(hasFiles && entry.kind !== 'host' ? ['files'] : []);
  if (schema && isFlat(schema)) {
    const { anyOf, allOf, enum: _, const: __, ...rest } = schema;
    const properties = { ...Object(rest.properties), ...(files && { [FILES_ARGUMENT]: files }) };
    return { ...rest, type: 'object', properties };
  }
  const properties = {
    ...schemaProperties(wrapperArguments(entry)),
    ...(schema && { input: withType(schema) }),
    ...(files && { files }),
  };
  return { type: 'object', properties, ...(schema && { required: ['input'] }) };
}

export function parseSkillArguments(entry: CatalogEntry, args: unknown): ToolArguments {
  const schema = simplifiedSchemaOf(entry);
  if (!isFlat(schema)) return resolveInput(parseArguments(args, [...wrapperArguments(entry), 'files']), schema);
  const { [FILES_ARGUMENT]: files, ...input } = requireObject(args);
  return { ...parseArguments({ files }, ['files']), input };
}

export async function createSkillTool(
  services: RuntimeServices,
  entry: CatalogEntry,
  { hasFiles, workspace }: FileAccess,
): Promise<Tool> {
  const subject = await toPolicySubject(services, entry);
  const policy = resolvePolicy(services.policy, subject);
  const { tier, idempotent, network, calls } = policy;
  const access = workspace && entry.kind !== 'host' ? (policy.workspace ?? DEFAULT_WORKSPACE).access : undefined;
  const mayWrite = tier !== 'read' || access === 'write';
  const name = toToolName(entry.name);
  const notes = [isHashed(name) ? ` This is the skill ${entry.name}.` : '', access ? WORKSPACE_NOTES[access] : ''];
  return {
    name,
    skill: entry.name,
    description: describeSkill(entry, notes.join('')),
    inputSchema: { ...toPortableSchema(buildInputSchema(entry, hasFiles)), type: 'object' },
    annotations: {
      // Clients may skip their confirmation for a read-only tool, so only an explicit policy setting can grant this.
      readOnlyHint: !mayWrite && isExplicitReadTier(services.policy, subject),
      destructiveHint: mayWrite,
      idempotentHint: idempotent,
      openWorldHint: entry.kind === 'host' || network.allow.length > 0 || calls.allow.length > 0,
    },
  };
}
