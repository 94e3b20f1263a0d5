/** The definition of a route. Its schemas both validate requests and generate the OpenAPI document. */
import type { IncomingMessage } from 'node:http';
import * as z from 'zod/mini';
import { SandboxError } from '../errors.ts';
import { formatKeyPath } from '../policy/validation.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Role } from '../store/tokens.ts';
import type { Identity } from './auth.ts';
import type { CallerFiles } from './caller-files.ts';
import type { RemoteCalls } from './remote-calls.ts';
import type { CallerThrottle } from './throttle.ts';

/** The services that all route handlers share. */
export interface ServerServices {
  runtime: Runtime;
  calls: RemoteCalls;
  files: CallerFiles;
  throttle: CallerThrottle;
}

type Shape = z.core.$ZodShape;
type Parsed<Fields extends Shape> = z.output<z.ZodMiniObject<Fields>>;

export interface RouteRequest<Params, Query, Body> extends ServerServices {
  identity: Identity;
  params: Params;
  query: Query;
  body: Body;
  raw: IncomingMessage;
  /** Aborts if the client disconnects before the response is complete. */
  disconnected: AbortSignal;
  /** Throws if the token has been revoked or has expired since the request began. */
  reauthorize(): void;
}

export interface Route<Params extends Shape = Shape, Query extends Shape = Shape, Body extends Shape = Shape> {
  method: 'GET' | 'POST' | 'DELETE';
  /** In OpenAPI syntax. A final `{path}` parameter may contain slashes. */
  path: string;
  summary: string;
  roles: readonly Role[];
  params?: Params;
  query?: Query;
  /** The fields of a JSON body. */
  body?: Body;
  /** Set if the body is binary. The handler then reads it from `raw`. */
  hasRawBody?: boolean;
  /** For each status code, the schema of a JSON response, or the media type of any other. */
  responses: Record<number, z.ZodMiniType | string>;
  handle(request: RouteRequest<Parsed<Params>, Parsed<Query>, Parsed<Body>>): unknown;
}

export const defineRoute = <Params extends Shape, Query extends Shape, Body extends Shape>(
  given: Route<Params, Query, Body>,
) => given as unknown as Route;

export const CALLER_ROLES = ['caller', 'admin'] as const;
export const OPERATOR_ROLES = ['approver', 'admin'] as const;

function explain(issue: z.core.$ZodIssue, known: string[]): string {
  if (issue.code === 'unrecognized_keys')
    return `it has no "${issue.keys[0]?.slice(0, 100)}"${known.length > 0 ? `, only ${known.join(', ')}` : ''}`;
  const what = issue.path.length > 0 ? `"${formatKeyPath(issue.path)}"` : 'it';
  if (issue.code === 'invalid_value') return `${what} must be one of ${issue.values.join(', ')}`;
  if (issue.code === 'too_big') return `${what} is past its most, ${issue.maximum}`;
  return issue.code === 'invalid_type' ? `${what} must be of the type ${issue.expected}` : `${what} has a wrong value`;
}

export function createValidator(part: 'path' | 'query' | 'body', shape: Shape = {}): (value: unknown) => never {
  const schema = z.strictObject(shape);
  return (value) => {
    const { data, error } = schema.safeParse(value);
    if (data) return data as never;
    const problems = error.issues.slice(0, 10).map((issue) => explain(issue, Object.keys(shape)));
    const code = part === 'path' ? 'NOT_FOUND' : 'INVALID_INPUT';
    throw new SandboxError(code, `The request's ${part} is wrong: ${problems.join('; ')}.`, 'See /openapi.json.');
  };
}
