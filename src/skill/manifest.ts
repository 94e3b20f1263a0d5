/**
 * A manifest's fields, in precise types. Public skills use these key names for all sorts of things, and a manifest can
 * grant nothing, so a value that makes no sense is ignored with a warning, unless it is the skill's tier or
 * visibility.
 */
import { posix } from 'node:path';
import { messageOf } from '../errors.ts';
import type { Asks } from '../policy/effective.ts';
import { type HostPattern, isLocalHost, parseHostPattern } from '../policy/hosts.ts';
import { LIMIT_NAMES, type Limits, parseLimit } from '../policy/limits.ts';
import { readRestrictions } from './manifest-restrictions.ts';
import { type Fields, invalidManifest, isMap, readFields, withPlainKeys } from './manifest-text.ts';
import { fromShortForm, isJsonSchema, withRequiredLists } from './schemas.ts';
import type { CarriedFile } from './snapshot.ts';

export interface Manifest {
  name: string;
  version: string | null;
  description: string;
  /** Requests that the skill is for, and those that it is not for. */
  triggers: string[];
  doNotUseWhen: string[];
  owner: string | null;
  entry?: string;
  form?: 'function' | 'program';
  /** Whether a result that looks like an envelope is left as it is. */
  rawResult: boolean;
  /** JSON Schemas, as JSON. */
  parameters?: string;
  returns?: string;
  asks: Asks;
  /** Every field as it was written, the unknown ones included. */
  fields: Fields;
}

const MOST_LISTED = 100;
const LONGEST_PHRASE = 500;

export const isManifestName = (name: string): boolean => /^skill\.(md|ya?ml)$/i.test(name);

const textOf = (value: unknown) => (['string', 'number'].includes(typeof value) ? String(value).trim() : '');
const listOf = (value: unknown) =>
  [value]
    .flat()
    .flatMap((item) => textOf(item).split(/[,;\s]+/))
    .filter(Boolean)
    .slice(0, MOST_LISTED);
const phrasesOf = (value: unknown) =>
  [value]
    .flat()
    .map((item) => textOf(item).slice(0, LONGEST_PHRASE))
    .filter(Boolean)
    .slice(0, MOST_LISTED);

export function toName(written: string): string {
  return written
    .slice(0, 128)
    .toLowerCase()
    .replace(/[^a-z0-9._-]+/g, '-')
    .replace(/^[^a-z0-9]+|-+$/g, '');
}

/** Runs `read`, and turns what it throws into a warning. */
type Attempt = <Value>(key: string, read: () => Value) => Value | undefined;

function readLimits(fields: Fields, attempt: Attempt): Partial<Limits> {
  const written = Object.entries({ timeout: fields.timeout, ...withPlainKeys(fields.limits) });
  const limits: Partial<Limits> = {};
  for (const [key, value] of written.filter(([, value]) => value !== undefined).slice(0, MOST_LISTED)) {
    attempt(`limits.${key.slice(0, 40)}`, () => {
      const name = LIMIT_NAMES.find((name) => name === key);
      if (!name) throw new Error('there is no such limit');
      const inSeconds = ['timeout', 'cpu'].includes(name) && /^[\d.]+$/.test(textOf(value));
      limits[name] = parseLimit(name, textOf(value) + (inSeconds ? 's' : ''));
    });
  }
  return limits;
}

function readForm(written: unknown): Manifest['form'] {
  const form = textOf(written).normalize('NFKC').toLowerCase().replace(/\W/g, '');
  if (form === 'function' || form === 'program') return form;
  if (written !== undefined) throw new Error('it must be function or program');
  return undefined;
}

function readHost(written: string): HostPattern {
  const pattern = parseHostPattern(written);
  if (pattern.host.startsWith('*') || pattern.port === '*') throw new Error(`"${written}" is not an exact host`);
  if (isLocalHost(pattern.host))
    throw new Error(`"${written}" is not a public host, and only the policy can grant one`);
  return pattern;
}

function readAsks(fields: Fields, attempt: Attempt, warnings: string[]): Asks {
  const permissions = withPlainKeys(fields.permissions);
  return {
    ...readRestrictions(fields, warnings),
    limits: readLimits(fields, attempt),
    hosts: listOf(permissions.network).flatMap((host) => attempt('permissions.network', () => readHost(host)) ?? []),
    secrets: listOf(permissions.secrets).filter((name) => /^[A-Za-z_]\w{0,127}$/.test(name)),
  };
}

/** Unlike the other fields this one cannot be passed over: the skill counts on its input having been checked. */
function readParameters(written: unknown): string | undefined {
  if (written === undefined || (isMap(written) && Object.keys(written).length === 0)) return undefined;
  const schema = isJsonSchema(written) ? withRequiredLists(written) : fromShortForm(written);
  if (!schema)
    throw invalidManifest('The manifest', '"parameters" must be a JSON Schema, or a map from each name to its type.');
  return JSON.stringify(schema);
}

/** `skill.yaml` wins over `SKILL.md`, key by key. With neither, the manifest is all defaults. */
export function readManifest(
  files: [name: string, file: CarriedFile][],
  defaultName: string,
  warnings: string[],
): Manifest {
  const inOrder = files.toSorted(([a], [b]) => Number(/\.md$/i.test(b)) - Number(/\.md$/i.test(a)));
  const fields: Fields = Object.fromEntries(
    inOrder.flatMap(([name, { bytes }]) => Object.entries(readFields(name, bytes, warnings))),
  );
  const attempt: Attempt = (key, read) => {
    try {
      return read();
    } catch (error) {
      warnings.push(`The manifest's "${key}" is ignored: ${messageOf(error).slice(0, 300)}.`);
      return undefined;
    }
  };
  const entry = textOf(fields.entry)
    .replaceAll('\\', '/')
    .replace(/^\{baseDir\}\//, '');
  // The Agent Skills format allows a field of one's own only under `metadata`.
  const extra = { ...withPlainKeys(fields.metadata), ...fields };
  return {
    name: toName(textOf(fields.name ?? fields.skill_name)) || toName(defaultName) || 'skill',
    version: textOf(fields.version ?? Object(fields.metadata).version).slice(0, 64) || null,
    description: textOf(fields.description),
    triggers: phrasesOf(extra.triggers),
    doNotUseWhen: phrasesOf(extra.do_not_use_when),
    owner: phrasesOf(extra.owner).join(', ').slice(0, LONGEST_PHRASE) || null,
    entry: entry ? posix.normalize(entry) : undefined,
    form: attempt('form', () => readForm(fields.form)),
    rawResult: textOf(fields.result).toLowerCase() === 'raw',
    parameters: readParameters(fields.parameters),
    returns: isJsonSchema(fields.returns) ? JSON.stringify(fields.returns) : undefined,
    asks: readAsks(fields, attempt, warnings),
    fields,
  };
}
