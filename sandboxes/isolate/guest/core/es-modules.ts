/** Implements `import()`, `import.meta` and `require` of ES modules, which the worker links and evaluates. */
import { callWorker, observer } from './bridge.ts';
import { codedError } from './coded-error.ts';
import { lastFormattedError } from './errors.ts';
import { isEntry, isMain, trackExports } from './form.ts';
import { requireBuiltin } from './libs.ts';
import { createExportStub } from './stubs.ts';

type Settle = (outcome: unknown) => void;
type Namespace = Record<string, unknown>;

/** V8 evaluates a module only once, so the outcome is stored for later importers. */
interface Evaluation {
  outcome?: { action: 'resolve' | 'reject'; value: unknown };
  waiting: Record<'resolve' | 'reject', Settle>[];
  /** Whether the module's synchronous code is running now. */
  isRunning: boolean;
  /** The cached result of `require`. */
  required?: unknown;
}

const evaluations = new Map<string, Evaluation>();

export const directoryOf = (path: string): string => path.slice(0, path.lastIndexOf('/'));
export const fileUrlOf = (path: string): string =>
  `file://${encodeURI(path.toWellFormed()).replace(/[?#]/g, encodeURIComponent).replaceAll('~', '%7E')}`;

function urlOf(id: string): string {
  const [path = '', query = ''] = id.replace(/^stub:/, '').split('\0');
  return path.startsWith('/') ? fileUrlOf(path) + query : path;
}

/** `start` asks the worker to evaluate the module. A module that failed to link has not run, so it can be retried. */
function trackEvaluation<Value>(id: string, waiting: Evaluation['waiting'], start: () => Value): Value {
  const evaluation = { waiting, isRunning: true };
  evaluations.set(id, evaluation);
  try {
    return start();
  } catch (error) {
    if (!evaluations.get(id)?.outcome) evaluations.delete(id);
    throw error;
  } finally {
    evaluation.isRunning = false;
  }
}

function evaluate(id: string): Evaluation {
  if (id.startsWith('data:')) observer.report?.('code', id);
  if (!evaluations.has(id)) trackEvaluation(id, [], () => callWorker('evaluate', id));
  return evaluations.get(id) as Evaluation;
}

/** Opens the entry file and returns its format. An ES module is also evaluated. */
export const openEntry = (path: string, resolve: Settle, reject: Settle) => {
  const format = trackEvaluation(path, [{ resolve, reject }], () => callWorker('openEntry', path).value);
  if (format !== 'module') evaluations.delete(path);
  return format;
};

export function settleImport(id: string, action: 'resolve' | 'reject', value: unknown): void {
  const evaluation = evaluations.get(id);
  if (!evaluation || evaluation.outcome) return;
  evaluation.outcome = { action, value };
  for (const waiter of evaluation.waiting.splice(0)) waiter[action](value);
}

/** As in Node, a module with a default export gets `__esModule`, which compiled `import` statements look for. */
function toRequireResult(namespace: Namespace): unknown {
  if ('module.exports' in namespace) return namespace['module.exports'];
  if (!('default' in namespace) || '__esModule' in namespace) return namespace;
  const exports = Object.create(null, { [Symbol.toStringTag]: { value: 'Module' } });
  for (const name of ['__esModule', ...Object.keys(namespace)].sort()) {
    const access = name === '__esModule' ? { value: true } : { get: () => namespace[name] };
    Object.defineProperty(exports, name, { ...access, enumerable: true });
  }
  return exports;
}

export function requireModule(path: string): unknown {
  const before = lastFormattedError();
  const evaluation = evaluate(path);
  if (!evaluation.outcome && callWorker('hasThrown', path).value) {
    // The worker reports the error only later, but the stack formatter has already seen it if it is a new error.
    if (lastFormattedError() === before) throw new Error(`${path} threw while it loaded. import() can say what.`);
    settleImport(path, 'reject', lastFormattedError());
  }
  const { outcome, isRunning } = evaluation;
  if (outcome?.action === 'reject') throw outcome.value;
  if (outcome) {
    evaluation.required ??= toRequireResult(outcome.value as Namespace);
    return evaluation.required;
  }
  const [code, reason] = isRunning
    ? ['ERR_REQUIRE_CYCLE_MODULE', 'is still loading']
    : ['ERR_REQUIRE_ASYNC_MODULE', 'awaits at its top level'];
  throw codedError(Error, code, `${path} ${reason}, so it needs import() in place of require().`);
}

const resolveImport = (specifier: string, from: string) =>
  callWorker('resolve', { specifier, from, method: 'import' }).value;

export async function dynamicImport(rawSpecifier: unknown, from: string): Promise<unknown> {
  const specifier = `${rawSpecifier}`;
  // The importing module must have finished its own synchronous part.
  await undefined;
  const { outcome, waiting } = evaluate(resolveImport(specifier, from));
  return new Promise((resolve, reject) => {
    if (outcome) ({ resolve, reject })[outcome.action](outcome.value);
    else waiting.push({ resolve, reject });
  });
}

export function fillMeta(meta: object, id: string, namespace: unknown): void {
  trackExports(id, () => namespace);
  const [path = ''] = id.split('\0');
  if (path.startsWith('/')) Object.assign(meta, { dirname: directoryOf(path), filename: path });
  Object.defineProperty(meta, 'main', { get: () => isEntry(id) && isMain(), enumerable: true, configurable: true });
  Object.assign(meta, {
    // As in Node, the path does not have to exist.
    resolve: (specifier: string) =>
      /^(\.{0,2}\/|\.{1,2}$|[a-z]+:)/.test(specifier)
        ? new URL(specifier, urlOf(id)).href
        : urlOf(resolveImport(specifier, path)),
    url: urlOf(id),
  });
}

/** Returns a named export of a Node module. A missing export can be imported, as a stub that throws when it is used. */
export function builtinExport(id: string, name: string): unknown {
  const exports = requireBuiltin(id) as Namespace;
  return name in exports ? exports[name] : createExportStub(id.slice('node:'.length), name);
}
