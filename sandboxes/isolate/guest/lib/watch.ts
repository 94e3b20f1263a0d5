/** Under review, tells the host of what needs no request to it. It shares the isolate with the skill, which could undo it. */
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

function saw(what: ObservationKind, fullText: string): void {
  const text = fullText.slice(0, 2000);
  if (text && reported.has(what + text)) return;
  reported.add(what + text);
  notify({ op: 'saw', what, text, at: findCallerLocation() });
}

function wrapFunctionConstructor(example: object): unknown {
  const prototype = Object.getPrototypeOf(example);
  const compile = (target: FunctionConstructor, args: string[], as: unknown = target) => {
    const compiled = Reflect.construct(target, args, as as FunctionConstructor);
    saw('code', String(args.at(-1) ?? ''));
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
  observer.saw = saw;
  const [plain] = [() => {}, async () => {}, function* () {}, async function* () {}].map(wrapFunctionConstructor);
  Object.defineProperty(globalThis, 'Function', { value: plain });
  // Only the real `eval` sees its caller's variables, so it cannot be wrapped, and its text is not known.
  const real = Reflect.get(globalThis, 'eval');
  const get = () => {
    saw('code', '');
    return real;
  };
  Object.defineProperty(globalThis, 'eval', { get });
}
