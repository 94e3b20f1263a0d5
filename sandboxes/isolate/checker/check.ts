/** Validates a value against one of a manifest's schemas. This code runs in an isolate of its own. */
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import type { JobOutcome } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { ExactNumbers } from './exact-numbers.ts';
import { toProblems } from './messages.ts';
import { type Schema, separateRefsFromIds } from './references.ts';
import { rejectUndeclaredProperties } from './undeclared-properties.ts';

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
  separateRefsFromIds(schema);
  if (subject === 'input') rejectUndeclaredProperties(schema);
  // An array under `items` is the one common construct that draft 7 allows and 2020-12 rejects.
  const isDraft7 = /draft-0[467]/.test(JSON.stringify($schema)) || text.includes('"items":[');
  const ajv = isDraft7 ? new Ajv(options) : new Ajv2020(options);
  formats.default(ajv);
  numbers.replaceKeywords(ajv);
  return { validate: ajv.compile(schema), numbers };
}

/** An error in a value that the caller did not give is about a default. The schema is then at fault. */
function assertValidDefaults(errors: ErrorObject[], json: string): void {
  const given: unknown = parseJson(json);
  const isGiven = ({ instancePath }: ErrorObject) => {
    const keys = instancePath.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const get = (value: unknown, key: string) => (Object.hasOwn(Object(value), key) ? Object(value)[key] : undefined);
    return keys.slice(1).reduce(get, given) !== undefined;
  };
  // A missing property, or one that a branch does not fit, is still the caller's to correct.
  const isUnconditional = ({ keyword, schemaPath }: ErrorObject) =>
    keyword !== 'required' && !/\/((any|one)Of\/\d+|then|else)\//.test(schemaPath);
  const error = errors.find((each) => isUnconditional(each) && !isGiven(each));
  if (!error) return;
  const field = error.instancePath.slice(1).replaceAll('/', '.');
  throw new Error(`the default of "${field}" ${error.message} (got ${JSON.stringify(error.data).slice(0, 100)}).`);
}

/** Returns the job's outcome and the value with defaults applied, as a JSON pair. Throws if the schema is invalid. */
export function check(subject: 'input' | 'output', schema: string, json: string): string {
  try {
    return validateValue(subject, schema, json);
  } catch (error) {
    if (!(error instanceof RangeError && /"\$(ref|dynamicRef|recursiveRef)"/.test(schema))) throw error;
    throw new Error('a "$ref" leads back to itself, without reaching a property or an item.');
  }
}

function validateValue(subject: 'input' | 'output', schema: string, json: string): string {
  const validator = validators.get(subject + schema) ?? compile(subject, schema);
  validators.set(subject + schema, validator);
  const { validate, numbers } = validator;
  try {
    const value: unknown = numbers.read(json);
    const errors = validate(value) ? [] : (validate.errors ?? []);
    if (errors.length > 0 && schema.includes('"default"')) assertValidDefaults(errors, json);
    const { problems, total } = toProblems(errors, subject, MAX_LISTED_PROBLEMS, numbers.write);
    const outcome: JobOutcome = { kind: 'checked', problems, total };
    return JSON.stringify(total === 0 && subject === 'input' ? [outcome, numbers.writeInput(value, json)] : [outcome]);
  } finally {
    // These refer to the value, which must not outlive its call.
    validate.errors = null;
    numbers.clearValue();
  }
}
