/**
 * Converts a manifest's raw fields into a typed `Manifest`. Public skills use the same keys for unrelated things, and a
 * manifest cannot grant anything, so an invalid value is usually ignored with a warning. The exceptions are the tier,
 * the visibility and `parameters`.
 */
import { posix } from 'node:path';
import { getErrorMessage, SandboxError } from '../errors.ts';
import type { ManifestRequests } from '../policy/effective.ts';
import { type HostPattern, isNonPublicHost, parseHostPattern } from '../policy/hosts.ts';
import { LIMIT_NAMES, type Limits, parseLimit } from '../policy/limits.ts';
import { isTooLongForName, toAsciiName, toSkillName } from '../skill-name.ts';
import { checkIrregularities } from './manifest-irregularities.ts';
import { isMap, type ManifestFields, normalizeKeys, parseManifest } from './manifest-parser.ts';
import { readRestrictions } from './manifest-restrictions.ts';
import { hoistRequiredFlags, isJsonSchema, shortFormToSchema } from './schemas.ts';
import type { SnapshotFile } from './snapshot.ts';

export interface Manifest {
  name: string;
  /** The name in release 0.1.0, which kept only ASCII characters. For most skills, it equals `name`. */
  asciiName: string;
  version: string | null;
  description: string;
  whenToUse: string;
  /** Example requests that the skill is meant for. */
  triggers: string[];
  doNotUseWhen: string[];
  owner: string | null;
  entry?: string;
  form?: 'function' | 'program';
  /** If true, a result that looks like an envelope is returned as is, instead of being unwrapped. */
  rawResult: boolean;
  /** JSON Schemas, as JSON text. The host never compiles them. */
  parameters?: string;
  returns?: string;
  /** Why a schema cannot be read. This makes a skill invalid only if it has an entry, which the schemas describe. */
  schemaProblem?: string;
  /** The tier, visibility, limits, hosts and secrets that the skill requests. */
  requested: ManifestRequests;
  /** All raw fields, including unknown ones. */
  fields: ManifestFields;
}

const MAX_LIST_ITEMS = 100;
const MAX_PHRASE_LENGTH = 500;
const MAX_VERSION_LENGTH = 64;

export const isManifestName = (name: string): boolean => /^skill\.(md|ya?ml)$/i.test(name);

const toText = (value: unknown) => (['string', 'number'].includes(typeof value) ? String(value).trim() : '');
const toTexts = (value: unknown) => [value].flat().map(toText).filter(Boolean);

/** Reads fields that have a maximum size, and warns about each that it has to cut. */
function createTextReader(warnings: string[]) {
  const cut = <Value extends string | string[]>(key: string, value: Value, max: number): Value => {
    const unit = Array.isArray(value) ? 'items' : 'characters';
    const warning = `The manifest's "${key}" is cut to ${max} ${unit}.`;
    if (value.length > max && !warnings.includes(warning)) warnings.push(warning);
    return value.slice(0, max) as Value;
  };
  const split = (text: string) => text.split(/[,;\s]+/).filter(Boolean);
  return {
    cut,
    words: (key: string, value: unknown) => cut(key, toTexts(value).flatMap(split), MAX_LIST_ITEMS),
    phrases: (key: string, value: unknown) =>
      cut(key, toTexts(value), MAX_LIST_ITEMS).map((text) => cut(key, text, MAX_PHRASE_LENGTH)),
  };
}

function readNames(raw: unknown, defaultName: string, warnings: string[]): Pick<Manifest, 'name' | 'asciiName'> {
  const text = toText(raw);
  const name = toSkillName(text) || toSkillName(defaultName) || 'skill';
  if (raw !== undefined && !toSkillName(text))
    warnings.push(`The manifest's "name" is not a text with a letter or digit, so the skill is named ${name}.`);
  else if (isTooLongForName(text)) warnings.push(`The manifest's "name" is too long, and is cut to ${name}.`);
  return { name, asciiName: toAsciiName(text) || toAsciiName(defaultName) || 'skill' };
}

/** Returns the result of `read`. If `read` throws, records a warning about `key` and returns undefined. */
type ReadOrWarn = <Value>(key: string, read: () => Value) => Value | undefined;

function readLimits(fields: ManifestFields, readOrWarn: ReadOrWarn): Partial<Limits> {
  const raw = Object.entries({ timeout: fields.timeout, ...normalizeKeys(fields.limits) });
  const limits: Partial<Limits> = {};
  for (const [key, value] of raw.filter(([, value]) => value !== undefined).slice(0, MAX_LIST_ITEMS)) {
    readOrWarn(`limits.${key.slice(0, 40)}`, () => {
      const name = LIMIT_NAMES.find((name) => name === key);
      if (!name) throw new Error('there is no such limit');
      const inSeconds = ['timeout', 'cpu'].includes(name) && /^[\d.]+$/.test(toText(value));
      limits[name] = parseLimit(name, toText(value) + (inSeconds ? 's' : ''));
    });
  }
  return limits;
}

function readForm(raw: unknown): Manifest['form'] {
  const form = toText(raw).normalize('NFKC').toLowerCase().replace(/\W/g, '');
  if (form === 'function' || form === 'program') return form;
  if (raw !== undefined) throw new Error('it must be function or program');
  return undefined;
}

function readHost(raw: string): HostPattern {
  const pattern = parseHostPattern(raw);
  if (pattern.host.startsWith('*') || pattern.port === '*') throw new Error(`"${raw}" is not an exact host`);
  if (isNonPublicHost(pattern.host))
    throw new Error(`"${raw}" is not a public host, and only the policy can grant one`);
  return pattern;
}

function readSecretName(raw: string): string {
  // The text is not repeated, as it may be the secret itself.
  if (!/^[A-Za-z_]\w{0,127}$/.test(raw)) throw new Error("an item is not an environment variable's name");
  return raw;
}

function readRequests(fields: ManifestFields, readOrWarn: ReadOrWarn, warnings: string[]): ManifestRequests {
  const { network, secrets } = normalizeKeys(fields.permissions);
  const { words } = createTextReader(warnings);
  return {
    ...readRestrictions(fields, warnings),
    limits: readLimits(fields, readOrWarn),
    hosts: words('permissions.network', network).flatMap(
      (host) => readOrWarn('permissions.network', () => readHost(host)) ?? [],
    ),
    secrets: words('permissions.secrets', secrets).flatMap(
      (name) => readOrWarn('permissions.secrets', () => readSecretName(name)) ?? [],
    ),
  };
}

function readParameters(raw: unknown): Pick<Manifest, 'parameters' | 'schemaProblem'> {
  if (raw === undefined || (isMap(raw) && Object.keys(raw).length === 0)) return {};
  const schema = isJsonSchema(raw) ? hoistRequiredFlags(raw) : shortFormToSchema(raw);
  if (schema) return { parameters: JSON.stringify(schema) };
  return { schemaProblem: `The manifest's "parameters" must be a JSON Schema, or a map from each name to its type.` };
}

/** An entry relies on its input being validated, so a schema that cannot be read is never just ignored. */
export function assertReadableSchemas({ schemaProblem }: Pick<Manifest, 'schemaProblem'>): void {
  if (schemaProblem) throw new SandboxError('INVALID_SKILL', schemaProblem, 'Correct the manifest.');
}

/** Each key in `skill.yaml` overrides that in `SKILL.md`. With no files, every field has its default. */
export function readManifest(
  files: [name: string, file: SnapshotFile][],
  defaultName: string,
  warnings: string[],
): Manifest {
  const inOrder = files.toSorted(([a], [b]) => Number(/\.md$/i.test(b)) - Number(/\.md$/i.test(a)));
  const parsed = inOrder.map(([name, { bytes }]) => ({ name, ...parseManifest(name, bytes, warnings) }));
  const [lostSchema] = parsed.flatMap(
    ({ name, irregularities }) => checkIrregularities(name, irregularities, warnings) ?? [],
  );
  const fields: ManifestFields = Object.fromEntries(
    parsed.flatMap((each) => Object.entries(normalizeKeys(each.fields))),
  );
  const { cut, phrases } = createTextReader(warnings);
  const { parameters, schemaProblem } = readParameters(fields.parameters);
  const readOrWarn: ReadOrWarn = (key, read) => {
    try {
      return read();
    } catch (error) {
      warnings.push(`The manifest's "${key}" is ignored: ${getErrorMessage(error).slice(0, 300)}.`);
      return undefined;
    }
  };
  const entry = toText(fields.entry)
    .replaceAll('\\', '/')
    .replace(/^\{baseDir\}\//, '');
  // The Agent Skills format allows custom fields only under `metadata`.
  const extra = { ...normalizeKeys(fields.metadata), ...fields };
  return {
    ...readNames(fields.name ?? fields.skill_name, defaultName, warnings),
    version: cut('version', toText(extra.version), MAX_VERSION_LENGTH) || null,
    description: toText(fields.description),
    whenToUse: toTexts(extra.when_to_use ?? extra.whentouse).join('; '),
    triggers: phrases('triggers', extra.triggers),
    doNotUseWhen: phrases('do_not_use_when', extra.do_not_use_when),
    owner: cut('owner', toTexts(extra.owner).join(', '), MAX_PHRASE_LENGTH) || null,
    entry: entry ? posix.normalize(entry) : undefined,
    form: readOrWarn('form', () => readForm(fields.form)),
    rawResult: toText(fields.result).toLowerCase() === 'raw',
    parameters,
    schemaProblem: lostSchema ?? schemaProblem,
    returns: isJsonSchema(fields.returns) ? JSON.stringify(fields.returns) : undefined,
    requested: readRequests(fields, readOrWarn, warnings),
    fields,
  };
}
