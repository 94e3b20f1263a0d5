/**
 * During a review, reports actions that make no request to the host: reading environment variables and compiling code.
 * It runs in the skill's own isolate, so a hostile skill could evade it.
 */
import { notify, type ObservationKind, observer } from '../core/api.ts';

const { captureStackTrace } = Error;
const reported = new Set<string>();

function findCallerLocation(): string | undefined {
  const { prepareStackTrace } = Error;
  const holder: { stack?: NodeJS.CallSite } = {};
  Error.prepareStackTrace = (_error, sites) => sites.find((site) => site.getFileName()?.startsWith('/skill/'));
  captureStackTrace(holder);
  const site = holder.stack;
  Error.prepareStackTrace = prepareStackTrace;
  return site && `${site.getFileName()}:${site.getLineNumber()}`;
}

function report(kind: ObservationKind, fullText: string): void {
  const text = fullText.slice(0, 2000);
  if (text && reported.has(kind + text)) return;
  reported.add(kind + text);
  notify({ op: 'observed', what: kind, text, at: findCallerLocation() });
}

function wrapFunctionConstructor(example: object): unknown {
  const prototype = Object.getPrototypeOf(example);
  const compile = (target: FunctionConstructor, args: string[], newTarget: unknown = target) => {
    const compiled = Reflect.construct(target, args, newTarget as FunctionConstructor);
    report('code', String(args.at(-1) ?? ''));
    return compiled;
  };
  const value = new Proxy(prototype.constructor, {
    construct: compile,
    apply: (target, _this, args) => compile(target, args),
  });
  Object.defineProperty(prototype, 'constructor', { value });
  return value;
}

export function startWatching(): void {
  observer.report = report;
  const [plain] = [() => {}, async () => {}, function* () {}, async function* () {}].map(wrapFunctionConstructor);
  Object.defineProperty(globalThis, 'Function', { value: plain });
  // A wrapper would turn a direct `eval` into an indirect one, so only the access is reported, not the code.
  const real = Reflect.get(globalThis, 'eval');
  const get = () => {
    report('code', '');
    return real;
  };
  Object.defineProperty(globalThis, 'eval', { get });
}
