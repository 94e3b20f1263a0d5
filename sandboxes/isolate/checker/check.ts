/** Runs in an isolate of its own: checks one value against one of a manifest's schemas. */
import { Ajv, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import type { Ending } from '../../../src/backends/isolate/protocol.ts';
import { refuseUndeclared, type Schema } from './undeclared.ts';
import { explain } from './wording.ts';

const MOST_LISTED = 50;
const validators = new Map<string, ValidateFunction>();

/** Schemas are written for many engines, and `\_` is fine in most of them but not in a Unicode pattern. */
function tolerantRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

function compile(subject: string, text: string): ValidateFunction {
  const { $schema = '', $async: _, ...schema }: Schema = JSON.parse(text);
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
  if (subject === 'input') refuseUndeclared(schema);
  // A list under `items` is the one common thing that draft 7 has and 2020-12 refuses.
  const isDraft7 = /draft-0[467]/.test(JSON.stringify($schema)) || text.includes('"items":[');
  const ajv = isDraft7 ? new Ajv(options) : new Ajv2020(options);
  formats.default(ajv);
  return ajv.compile(schema);
}

/** A long id does not survive being a number, so it is written back as it was typed. */
function read(json: string): { value: unknown; write: () => string } {
  const typed = new WeakMap<object, Map<string, object>>();
  function note(this: object, key: string, item: unknown, context?: { source: string }) {
    if (context && typeof item === 'number' && Math.abs(item) > Number.MAX_SAFE_INTEGER)
      typed.set(this, (typed.get(this) ?? new Map()).set(key, JSON.rawJSON(context.source)));
    return item;
  }
  function restore(this: object, key: string, item: unknown) {
    return typed.get(this)?.get(key) ?? item;
  }
  const hasLong = /\d{16}|\de\+?\d/i.test(json);
  const value: unknown = JSON.parse(json, hasLong ? note : undefined);
  return {
    value,
    write: () => (typeof value === 'object' ? JSON.stringify(value, hasLong ? restore : undefined) : json),
  };
}

/** Returns, as JSON, the ending and the value with its defaults. Throws if the schema is unusable. */
export function check(subject: 'input' | 'output', schema: string, json: string): string {
  const validate = validators.get(subject + schema) ?? compile(subject, schema);
  validators.set(subject + schema, validate);
  const { value, write } = read(json);
  const errors = validate(value) ? [] : (validate.errors ?? []);
  // Errors refer to the value, which is not to outlive its call.
  validate.errors = null;
  const { problems, total } = explain(errors, subject, MOST_LISTED);
  const ending: Ending = { kind: 'checked', problems, total };
  return JSON.stringify(total === 0 && subject === 'input' ? [ending, write()] : [ending]);
}
