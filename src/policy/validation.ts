/** Validates a policy against the schema, and turns Zod's issues into messages that name the offending key. */
import { closest } from 'fastest-levenshtein';
import type * as z from 'zod/mini';
import { getErrorMessage } from '../errors.ts';
import { parseExactly } from '../json.ts';
import { type PolicyFile, policyFileSchema, policyJsonSchema } from './schema.ts';

export type KeyPath = PropertyKey[];
export interface PolicyProblem {
  path: KeyPath;
  message: string;
}

const TYPE_NAMES: Record<string, string> = {
  object: 'a map',
  record: 'a map',
  array: 'a list',
  string: 'text',
  boolean: 'true or false',
  number: 'a number',
};

export const formatKeyPath = (path: KeyPath): string =>
  path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`))
    .join('')
    .replace(/^\./, '');

/** Looks up, in the JSON Schema, which keys are valid in the map at `path`. */
function findValidKeys(path: KeyPath): string[] {
  type Node = Partial<z.core.JSONSchema.JSONSchema>;
  const root = policyJsonSchema() as Node & { definitions: Record<string, Node> };
  const expand = (node: Node | undefined): Node[] => {
    if (!node) return [];
    const referenced = root.definitions[node.$ref?.split('/').pop() ?? ''];
    return [node, ...[referenced, ...(node.anyOf ?? []), ...(node.allOf ?? [])].flatMap(expand)];
  };
  const child = (node: Node, key: PropertyKey) =>
    typeof key === 'number' ? node.items : (node.properties?.[String(key)] ?? node.additionalProperties);
  const nodes = path.reduce(
    (found, key) => found.flatMap((node) => expand((child(node, key) || undefined) as Node)),
    expand(root),
  );
  return nodes.flatMap((node) => Object.keys(node.properties ?? {}));
}

function unknownKeyProblem(path: KeyPath, key: string): PolicyProblem {
  const valid = findValidKeys(path);
  const onlyAtTop = path[0] === 'skills' && path.length === 2 && findValidKeys([]).includes(key);
  const advice = onlyAtTop
    ? 'it is valid only at the top level of the policy'
    : `did you mean "${closest(key.toLowerCase(), valid)}"?`;
  return { path: [...path, key], message: `is an unknown key; ${advice}` };
}

function toProblems(issue: z.core.$ZodIssue, parentPath: KeyPath): PolicyProblem[] {
  const path = [...parentPath, ...issue.path];
  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => unknownKeyProblem(path, key));
    case 'invalid_union': {
      if (issue.input === undefined) return [{ path, message: 'is required' }];
      const expectedTypes = issue.errors.map(([first]) =>
        first?.code === 'invalid_type' && first.path.length === 0 ? TYPE_NAMES[first.expected] : undefined,
      );
      // Report the issues of the first branch that accepts the value's type, since the author probably meant that one.
      const intendedBranch = issue.errors[expectedTypes.indexOf(undefined)];
      if (!intendedBranch) return [{ path, message: `must be ${expectedTypes.join(' or ')}` }];
      return intendedBranch.flatMap((inner) => toProblems(inner, path));
    }
    case 'invalid_key':
      return issue.issues.flatMap((inner) => toProblems(inner, path));
    case 'invalid_type':
      return [{ path, message: issue.input === undefined ? 'is required' : `must be ${TYPE_NAMES[issue.expected]}` }];
    case 'invalid_value': {
      const values = [...new Set(issue.values.map(String))];
      return [{ path, message: `must be ${values.length > 1 ? 'one of ' : ''}${values.join(', ')}` }];
    }
    default:
      return [{ path, message: issue.code === 'custom' ? `is not valid: ${issue.message}` : issue.message }];
  }
}

type ValidationResult = { file: PolicyFile; problems?: undefined } | { file?: undefined; problems: PolicyProblem[] };

export function validatePolicyFile(data: unknown): ValidationResult {
  let plain: unknown;
  try {
    // The JSON round trip drops keys whose value is undefined, which would otherwise overwrite inherited values.
    plain = parseExactly(JSON.stringify(data));
  } catch (error) {
    return { problems: [{ path: [], message: `must be plain data (${getErrorMessage(error).split('\n')[0]})` }] };
  }
  const result = policyFileSchema.safeParse(plain, { reportInput: true });
  return result.success
    ? { file: result.data }
    : { problems: result.error.issues.flatMap((issue) => toProblems(issue, [])) };
}
