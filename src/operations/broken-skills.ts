/** Finds out whether a skill whose manifest can be read is broken nevertheless, in its files or in its schemas. */
import { hash } from 'node:crypto';
import manifest from '../../package.json' with { type: 'json' };
import { SCHEMA_HINT } from '../backends/isolate/schema-check.ts';
import type { CatalogEntry, CatalogProblem } from '../catalog/entry.ts';
import { getErrorCode, getErrorMessage, tryOrUndefined } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { MB } from '../units.ts';

/** How long one listing may wait for workers. The schemas that it does not reach are left to the next one. */
const SCHEMA_BUDGET_MS = 10_000;
/** The budget ends before the timeout does, so that a busy machine cannot make a schema count as valid. */
const COMPILE_LIMITS = { timeout: 2 * SCHEMA_BUDGET_MS, cpu: 1000, memory: 128 * MB };
/** Stands in for a skill's digest, so that one worker compiles all schemas. That worker never runs a skill. */
const SHARED_WORKER = 'schemas';

type Schema = { subject: 'input' | 'output'; schema: string };

/** Each result by its key. A schema that could not be compiled within the limits counts as valid, in this process. */
const schemaResults = new WeakMap<RuntimeServices, Map<string, Promise<string | undefined>>>();

/** Returns the problem, or '' if none was found. Returns undefined if `signal` ended the wait. */
async function compile(
  { backends, store }: RuntimeServices,
  key: string,
  check: Schema & { policy: EffectivePolicy; signal: AbortSignal },
): Promise<string | undefined> {
  const policy = { ...check.policy, limits: { ...check.policy.limits, ...COMPILE_LIMITS } };
  const compileIn = (digest: string) =>
    // `null` gets no defaults. A wrong default fails only the calls that rely on it.
    backends.checkSchemaInIsolate({ ...check, policy, digest, json: Buffer.from('null') });
  if (check.signal.aborted) return undefined;
  let problem = '';
  try {
    // Another skill's schema may have damaged the shared worker, so only a worker of its own can fail a schema.
    await compileIn(SHARED_WORKER).catch(() => compileIn(key));
  } catch (error) {
    if (getErrorCode(error) !== 'INVALID_SKILL') return check.signal.aborted ? undefined : '';
    problem = getErrorMessage(error);
  }
  tryOrUndefined(() => store.schemaChecks.set(key, problem));
  return problem;
}

/** Returns the check for one listing. */
export function createProblemFinder(services: RuntimeServices) {
  const checkFiles = services.catalog.files.begin();
  const results = schemaResults.get(services) ?? new Map<string, Promise<string | undefined>>();
  schemaResults.set(services, results);
  let signal: AbortSignal | undefined;

  async function checkSchema({ subject, schema }: Schema, policy: EffectivePolicy): Promise<string | undefined> {
    const key = hash('sha256', `${manifest.version} ${subject} ${schema}`);
    const known = results.get(key) ?? tryOrUndefined(() => services.store.schemaChecks.get(key));
    if (known === undefined) signal ??= AbortSignal.timeout(SCHEMA_BUDGET_MS);
    const result = known ?? (signal && compile(services, key, { subject, schema, policy, signal }));
    results.set(key, Promise.resolve(result));
    const problem = await result;
    if (problem === undefined) results.delete(key);
    return problem;
  }

  return async (entry: CatalogEntry, policy: EffectivePolicy): Promise<CatalogProblem | undefined> => {
    const { name, parameters, returns, sources } = entry;
    const problem = entry.kind === 'host' ? undefined : await checkFiles(entry);
    // The schemas describe only the entry.
    if (problem || !entry.hasEntry) return problem;
    const message =
      (parameters && (await checkSchema({ subject: 'input', schema: parameters }, policy))) ||
      (returns && (await checkSchema({ subject: 'output', schema: returns }, policy)));
    return message ? { name, paths: [sources[0]], message, hint: SCHEMA_HINT } : undefined;
  };
}
