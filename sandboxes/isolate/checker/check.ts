/** Validates a value against one of a manifest's schemas. This code runs in an isolate of its own. */
import { Ajv, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import type { JobOutcome } from '../../../src/backends/isolate/protocol.ts';
import { ExactNumbers } from './exact-numbers.ts';
import { toProblems } from './messages.ts';
import { rejectUndeclaredProperties, type Schema } from './undeclared-properties.ts';

interface Validator {
  validate: ValidateFunction;
  numbers: ExactNumbers;
}

const MAX_LISTED_PROBLEMS = 50;
const validators = new Map<string, Validator>();

/** Schemas are written for many regex engines. Most accept an escape such as `\_`, which a Unicode pattern rejects. */
function tolerantRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

function compile(subject: string, text: string): Validator {
  const numbers = new ExactNumbers();
  const { $schema = '', $async: _, ...schema }: Schema = numbers.readSchema(text);
  const options: Options = {
    allErrors: true,
    verbose: true,
    strict: false,
    logger: false,
    ownProperties: true,
    useDefaults: subject === 'input',
    // Compiling a meta-schema takes longer than all the rest, and ajv checks each keyword's value without one.
    meta: false,
    validateSchema: false,
    code: { regExp: Object.assign(tolerantRegExp, { code: 'tolerantRegExp' }) },
  };
  if (subject === 'input') rejectUndeclaredProperties(schema);
  // An array under `items` is the one common construct that draft 7 allows and 2020-12 rejects.
  const isDraft7 = /draft-0[467]/.test(JSON.stringify($schema)) || text.includes('"items":[');
  const ajv = isDraft7 ? new Ajv(options) : new Ajv2020(options);
  formats.default(ajv);
  numbers.replaceKeywords(ajv);
  return { validate: ajv.compile(schema), numbers };
}

/** Returns the job's outcome and the value with defaults applied, as a JSON pair. Throws if the schema is invalid. */
export function check(subject: 'input' | 'output', schema: string, json: string): string {
  const validator = validators.get(subject + schema) ?? compile(subject, schema);
  validators.set(subject + schema, validator);
  const { validate, numbers } = validator;
  try {
    const value: unknown = numbers.read(json);
    const errors = validate(value) ? [] : (validate.errors ?? []);
    const { problems, total } = toProblems(errors, subject, MAX_LISTED_PROBLEMS, numbers.write);
    const outcome: JobOutcome = { kind: 'checked', problems, total };
    return JSON.stringify(total === 0 && subject === 'input' ? [outcome, numbers.writeInput(value, json)] : [outcome]);
  } finally {
    // These refer to the value, which must not outlive its call.
    validate.errors = null;
    numbers.clearValue();
  }
}
