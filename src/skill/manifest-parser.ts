/** Parses the fields of a `SKILL.md` or `skill.yaml` into plain values, within limits that hostile YAML cannot exceed. */
import { isScalar, visit } from 'yaml';
import { getErrorMessage } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { parseExactly } from '../json.ts';
import { isNestedTooDeeply } from '../json-depth.ts';
import { formatSize } from '../units.ts';
import { describeYamlError, keepExactNumbers, toBoundedValue } from '../yaml.ts';
import { extractYaml, invalidManifestError } from './frontmatter.ts';
import type { Irregularity } from './irregularity.ts';
import { hasTooManyTokens, normalizeKey, parseLeniently } from './lenient-yaml.ts';

export type ManifestFields = Record<string, unknown>;

export interface ParsedManifest {
  /** The keys are spelled as they were written. */
  fields: ManifestFields;
  irregularities: Irregularity[];
}

export const isMap = (value: unknown): value is ManifestFields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);

/** Fields that are labels. As a number, version 1.10 would become 1.1, and the name 007 would become 7. */
const LABEL_PATH = /^((skill_)?name|(metadata\.)?version)$/;

export function parseManifest(file: string, bytes: Uint8Array, warnings: string[]): ParsedManifest {
  const yaml = extractYaml(file, bytes, warnings);
  if (yaml.length > HARD_LIMITS.manifestBytes)
    throw invalidManifestError(file, `its YAML is larger than ${formatSize(HARD_LIMITS.manifestBytes)}.`);
  if (hasTooManyTokens(yaml))
    throw invalidManifestError(file, `its YAML has more than ${HARD_LIMITS.manifestTokens} tokens.`);
  const { document, text, irregularities } = parseLeniently(yaml);
  const syntaxError = document.errors[0] && describeYamlError(text, document.errors[0]);
  if (syntaxError) throw invalidManifestError(file, `line ${syntaxError.line}: ${syntaxError.cause}.`);

  visit(document, {
    Pair(_, pair, ancestors) {
      const path = [...ancestors, pair].flatMap((node) => ('key' in node ? normalizeKey(String(node.key)) : []));
      const { value } = pair;
      if (isScalar(value) && value.value !== null && LABEL_PATH.test(path.join('.'))) value.value = value.source;
      return path.join() === 'metadata' ? undefined : visit.SKIP;
    },
  });
  keepExactNumbers(document);

  let json: string;
  try {
    json = JSON.stringify(toBoundedValue(document, 2 * HARD_LIMITS.manifestBytes) ?? {});
  } catch (error) {
    throw invalidManifestError(file, `${getErrorMessage(error).split('\n')[0]}.`);
  }
  if (isNestedTooDeeply(json))
    throw invalidManifestError(file, `it nests more than ${HARD_LIMITS.nesting} levels deep.`);
  const fields: unknown = parseExactly(json);
  if (!isMap(fields)) throw invalidManifestError(file, 'it must be a map of keys and values.');
  return { fields, irregularities };
}

/** Converts keys to lower case with underscores, and drops keys whose value is null. */
export function normalizeKeys(map: unknown): ManifestFields {
  const entries = Object.entries(isMap(map) ? map : {}).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [normalizeKey(key), value]));
}

export const readFields = (file: string, bytes: Uint8Array): ManifestFields =>
  normalizeKeys(parseManifest(file, bytes, []).fields);
