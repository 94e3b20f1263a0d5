/**
 * Converts a manifest's raw fields into a typed `Manifest`. Public skills use the same keys for unrelated things, and a
 * manifest cannot grant anything, so an invalid value is usually ignored with a warning. The exceptions are the tier,
 * the visibility and `parameters`.
 */
import { posix } from 'node:path';
import { getErrorMessage } from '../errors.ts';
import type { ManifestRequests } from '../policy/effective.ts';
import { type HostPattern, isNonPublicHost, parseHostPattern } from '../policy/hosts.ts';
import { LIMIT_NAMES, type Limits, parseLimit } from '../policy/limits.ts';
import { invalidManifestError, isMap, type ManifestFields, normalizeKeys, readFields } from './manifest-parser.ts';
import { readRestrictions } from './manifest-restrictions.ts';
import { hoistRequiredFlags, isJsonSchema, shortFormToSchema } from './schemas.ts';
import type { SnapshotFile } from './snapshot.ts';

export interface Manifest {
  name: string;
  version: string | null;
  description: string;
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
  /** The tier, visibility, limits, hosts and secrets that the skill requests. */
  requested: ManifestRequests;
  /** All raw fields, including unknown ones. */
  fields: ManifestFields;
}

const MAX_LIST_ITEMS = 100;
const MAX_PHRASE_LENGTH = 500;

export const isManifestName = (name: string): boolean => /^skill\.(md|ya?ml)$/i.test(name);

const toText = (value: unknown) => (['string', 'number'].includes(typeof value) ? String(value).trim() : '');
const toList = (value: unknown, convert: (text: string) => string | string[]) =>
  [value].flat().map(toText).flatMap(convert).filter(Boolean).slice(0, MAX_LIST_ITEMS);
const toWordList = (value: unknown) => toList(value, (text) => text.split(/[,;\s]+/));
const toPhraseList = (value: unknown) => toList(value, (text) => text.slice(0, MAX_PHRASE_LENGTH));

export function toSkillName(raw: string): string {
  return raw
    .slice(0, 128)
    .toLowerCase()
    .replace(/[^a-z0-9._-]+/g, '-')
    .replace(/^[^a-z0-9]+|-+$/g, '');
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

function readRequests(fields: ManifestFields, readOrWarn: ReadOrWarn, warnings: string[]): ManifestRequests {
  const { network, secrets } = normalizeKeys(fields.permissions);
  return {
    ...readRestrictions(fields, warnings),
    limits: readLimits(fields, readOrWarn),
    hosts: toWordList(network).flatMap((host) => readOrWarn('permissions.network', () => readHost(host)) ?? []),
    secrets: toWordList(secrets).filter((name) => /^[A-Za-z_]\w{0,127}$/.test(name)),
  };
}

/** Throws if the value is invalid, instead of ignoring it, because the skill relies on its input being validated. */
function readParameters(raw: unknown): string | undefined {
  if (raw === undefined || (isMap(raw) && Object.keys(raw).length === 0)) return undefined;
  const schema = isJsonSchema(raw) ? hoistRequiredFlags(raw) : shortFormToSchema(raw);
  if (schema) return JSON.stringify(schema);
  const problem = '"parameters" must be a JSON Schema, or a map from each name to its type.';
  throw invalidManifestError('The manifest', problem);
}

/** Each key in `skill.yaml` overrides that in `SKILL.md`. With no files, every field has its default. */
export function readManifest(
  files: [name: string, file: SnapshotFile][],
  defaultName: string,
  warnings: string[],
): Manifest {
  const inOrder = files.toSorted(([a], [b]) => Number(/\.md$/i.test(b)) - Number(/\.md$/i.test(a)));
  const fields: ManifestFields = Object.fromEntries(
    inOrder.flatMap(([name, { bytes }]) => Object.entries(readFields(name, bytes, warnings))),
  );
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
    name: toSkillName(toText(fields.name ?? fields.skill_name)) || toSkillName(defaultName) || 'skill',
    version: toText(fields.version ?? Object(fields.metadata).version).slice(0, 64) || null,
    description: toText(fields.description),
    triggers: toPhraseList(extra.triggers),
    doNotUseWhen: toPhraseList(extra.do_not_use_when),
    owner: toPhraseList(extra.owner).join(', ').slice(0, MAX_PHRASE_LENGTH) || null,
    entry: entry ? posix.normalize(entry) : undefined,
    form: readOrWarn('form', () => readForm(fields.form)),
    rawResult: toText(fields.result).toLowerCase() === 'raw',
    parameters: readParameters(fields.parameters),
    returns: isJsonSchema(fields.returns) ? JSON.stringify(fields.returns) : undefined,
    requested: readRequests(fields, readOrWarn, warnings),
    fields,
  };
}
