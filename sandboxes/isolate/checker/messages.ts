/** Rewrites ajv's errors as messages that a model can act on: the location, what is required, and what was found. */
import type { ErrorObject } from 'ajv';
import type { SchemaProblem } from '../../../src/backends/isolate/protocol.ts';

const EXAMPLES: Record<string, string> = {
  date: '2030-01-31',
  time: '09:30:00Z',
  'date-time': '2030-01-31T09:30:00Z',
  duration: 'P3D',
  email: 'name@example.com',
  uri: 'https://example.com/page',
  url: 'https://example.com/page',
  uuid: '123e4567-e89b-42d3-a456-426614174000',
};

const truncate = (text: string, length: number) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const isText = (value: unknown) => typeof value === 'string' && value !== '';
type FormatValue = (value: unknown) => string;

/** Formats `/items/0/id` as `items[0].id`. */
function formatPath(pointer: string, last?: string): string {
  const keys = pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const steps = keys.map((key) => (/^\d+$/.test(key) ? `[${key}]` : `.${key}`));
  return truncate([...steps, last === undefined ? '' : `.${last}`].join('').replace(/^\./, ''), 200);
}

function describeRequirement({ keyword, params, message }: ErrorObject, formatValue: FormatValue): string {
  if (keyword === 'enum') return `must be one of ${truncate(params.allowedValues.map(formatValue).join(', '), 600)}`;
  if (keyword === 'const') return `must be ${formatValue(params.allowedValue)}`;
  if (keyword === 'type') return `must be of type ${[params.type].flat().join(' or ')}`;
  if (keyword === 'anyOf') return 'must meet at least one of the alternatives above';
  if (keyword === 'format' && Object.hasOwn(EXAMPLES, params.format))
    return `must be in the format "${params.format}", such as ${EXAMPLES[params.format]}`;
  return truncate(String(message).replace('NOT', 'not'), 600);
}

function toProblem(error: ErrorObject, subject: string, formatValue: FormatValue): SchemaProblem {
  const { keyword, params, instancePath, parentSchema, data } = error;
  const properties = Object(parentSchema?.properties);
  if (keyword === 'required') {
    const path = formatPath(instancePath, params.missingProperty);
    const { type, description } = Object(properties[params.missingProperty]);
    const about = truncate([[type].flat().filter(isText).join(), description].filter(isText).join(': '), 300);
    return { path, message: `"${path}" is required${about ? ` (${about})` : ''}` };
  }
  if (keyword === 'additionalProperties' || keyword === 'unevaluatedProperties') {
    const path = formatPath(instancePath, params.additionalProperty ?? params.unevaluatedProperty);
    const known = truncate(Object.keys(properties).join(', '), 600);
    return {
      path,
      message: `"${path}" is not a known property; leave it out${known ? `. The known ones are: ${known}` : ''}`,
    };
  }
  const path = formatPath(instancePath);
  return {
    path,
    message: `${path ? `"${path}"` : `The ${subject}`} ${describeRequirement(error, formatValue)}, but it is ${formatValue(data)}`,
  };
}

export function toProblems(
  errors: ErrorObject[],
  subject: string,
  maxListed: number,
  toJson: FormatValue,
): { problems: SchemaProblem[]; total: number } {
  const formatValue: FormatValue = (value) =>
    truncate(toJson(typeof value === 'string' ? value.slice(0, 100) : value), 80);
  // An `if` error only repeats that its `then` or `else` had one.
  const relevant = errors.filter(({ keyword }) => keyword !== 'if');
  const distinct = new Map(
    relevant
      .slice(0, maxListed)
      .map((error) => toProblem(error, subject, formatValue))
      .map((problem) => [problem.message, problem]),
  );
  return { problems: [...distinct.values()], total: distinct.size + Math.max(0, relevant.length - maxListed) };
}
