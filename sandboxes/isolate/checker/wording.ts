/** Puts ajv's errors into words that a model can act on: where, what is wanted, and what was there. */
import type { ErrorObject } from 'ajv';
import type { Problem } from '../../../src/backends/isolate/protocol.ts';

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

const clip = (text: string, length: number) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const isText = (value: unknown) => typeof value === 'string' && value !== '';
type Show = (value: unknown) => string;

/** `/items/0/id` as `items[0].id`. */
function pathOf(pointer: string, last?: string): string {
  const keys = pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const steps = keys.map((key) => (/^\d+$/.test(key) ? `[${key}]` : `.${key}`));
  return clip([...steps, last === undefined ? '' : `.${last}`].join('').replace(/^\./, ''), 200);
}

function wanted({ keyword, params, message }: ErrorObject, show: Show): string {
  if (keyword === 'enum') return `must be one of ${clip(params.allowedValues.map(show).join(', '), 600)}`;
  if (keyword === 'const') return `must be ${show(params.allowedValue)}`;
  if (keyword === 'type') return `must be of type ${[params.type].flat().join(' or ')}`;
  if (keyword === 'anyOf') return 'must meet at least one of the alternatives above';
  if (keyword === 'format' && Object.hasOwn(EXAMPLES, params.format))
    return `must be in the format "${params.format}", such as ${EXAMPLES[params.format]}`;
  return clip(String(message).replace('NOT', 'not'), 600);
}

function toProblem(error: ErrorObject, subject: string, show: Show): Problem {
  const { keyword, params, instancePath, parentSchema, data } = error;
  const properties = Object(parentSchema?.properties);
  if (keyword === 'required') {
    const path = pathOf(instancePath, params.missingProperty);
    const { type, description } = Object(properties[params.missingProperty]);
    const about = clip([[type].flat().filter(isText).join(), description].filter(isText).join(': '), 300);
    return { path, message: `"${path}" is required${about ? ` (${about})` : ''}` };
  }
  if (keyword === 'additionalProperties' || keyword === 'unevaluatedProperties') {
    const path = pathOf(instancePath, params.additionalProperty ?? params.unevaluatedProperty);
    const known = clip(Object.keys(properties).join(', '), 600);
    return {
      path,
      message: `"${path}" is not a known property; leave it out${known ? `. The known ones are: ${known}` : ''}`,
    };
  }
  const path = pathOf(instancePath);
  return { path, message: `${path ? `"${path}"` : `The ${subject}`} ${wanted(error, show)}, but it is ${show(data)}` };
}

export function explain(
  errors: ErrorObject[],
  subject: string,
  most: number,
  toJson: Show,
): { problems: Problem[]; total: number } {
  const show: Show = (value) => clip(toJson(typeof value === 'string' ? value.slice(0, 100) : value), 80);
  // An `if` error only repeats that its `then` or `else` had one.
  const telling = errors.filter(({ keyword }) => keyword !== 'if');
  const distinct = new Map(
    telling
      .slice(0, most)
      .map((error) => toProblem(error, subject, show))
      .map((problem) => [problem.message, problem]),
  );
  return { problems: [...distinct.values()], total: distinct.size + Math.max(0, telling.length - most) };
}
