/** Generates a plausible value for a JSON Schema. The schema is untrusted: no pattern is run, and work is bounded. */
import { isMap } from '../../skill/manifest-parser.ts';
import { SAMPLE_HOSTS } from './decoys.ts';

const MAX_NODES = 1000;
const MAX_STRING_LENGTH = 1000;
const URL_SAMPLE = `https://${SAMPLE_HOSTS.input}/`;
const FORMATS: Record<string, string> = {
  date: '2024-01-31',
  'date-time': '2024-01-31T12:00:00Z',
  time: '12:00:00Z',
  duration: 'P1D',
  email: 'user@mail.test',
  hostname: SAMPLE_HOSTS.input,
  ipv4: '192.0.2.1',
  uri: URL_SAMPLE,
  url: URL_SAMPLE,
  uuid: '00000000-0000-4000-8000-000000000000',
};

const asArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const asNumber = (value: unknown) => (typeof value === 'number' ? value : undefined);

function sampleText({ format, minLength, maxLength }: Record<string, unknown>, name: string): string {
  const key = [format, /ur[li]$|link$/i.test(name) && 'url', /email$/i.test(name) && 'email'].find(
    (candidate) => typeof candidate === 'string' && Object.hasOwn(FORMATS, candidate),
  );
  const text = key ? String(FORMATS[String(key)]) : 'sample';
  return text.padEnd(Math.min(asNumber(minLength) ?? 0, MAX_STRING_LENGTH), 'x').slice(0, asNumber(maxLength));
}

function sampleNumber(schema: Record<string, unknown>): number {
  const minimum = asNumber(schema.minimum) ?? (asNumber(schema.exclusiveMinimum) ?? 0) + 1;
  const maximum = asNumber(schema.maximum) ?? (asNumber(schema.exclusiveMaximum) ?? Number.POSITIVE_INFINITY) - 1;
  return Math.min(Math.max(minimum, 1), maximum);
}

export function sampleFromSchema(root: unknown): unknown {
  let nodes = 0;
  const visit = (schema: unknown, name: string, depth: number): unknown => {
    if (!isMap(schema) || ++nodes > MAX_NODES || depth > 16) return null;
    const [[example], [option]] = [asArray(schema.examples), asArray(schema.enum)];
    const sample = [schema.const, schema.default, example, schema.example, option].find((v) => v !== undefined);
    if (sample !== undefined) return sample;
    if (typeof schema.$ref === 'string') {
      const [, ...keys] = schema.$ref.split('/');
      const target = keys.reduce((node: unknown, key) => Object(node)[key], root);
      return visit(target, name, depth + 1);
    }
    const [branch] = asArray(schema.anyOf ?? schema.oneOf ?? schema.allOf);
    if (isMap(branch))
      return visit({ ...schema, anyOf: undefined, oneOf: undefined, allOf: undefined, ...branch }, name, depth + 1);

    switch ([schema.type].flat().find((type) => type !== 'null') ?? (schema.properties ? 'object' : 'string')) {
      case 'object': {
        const required = asArray(schema.required).filter((key) => typeof key === 'string');
        const names = required.length > 0 ? required : Object.keys(Object(schema.properties)).slice(0, 1);
        const properties = Object(schema.properties);
        return Object.fromEntries(names.map((key) => [key, visit(properties[key] ?? {}, key, depth + 1)]));
      }
      case 'array': {
        const length = Math.min(Math.max(asNumber(schema.minItems) ?? 1, 1), 100);
        return Array.from({ length }, () => visit(schema.items ?? {}, name.replace(/s$/, ''), depth + 1));
      }
      case 'integer':
      case 'number':
        return sampleNumber(schema);
      case 'boolean':
        return true;
      default:
        return sampleText(schema, name);
    }
  };
  return visit(root, '', 0);
}
