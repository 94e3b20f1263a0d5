/** Models the library functions that call a function of the program: callbacks, threads and promises. */
import { CALLS } from '../../../rules/static/code-execution.ts';
import { modelLibraryCall } from './calls.ts';
import { anyItemOf } from './collections.ts';
import type { Effects } from './effects.ts';
import { deriveValue, findOption, type LibraryCall, listValue, UNKNOWN_VALUE, type Value } from './value.ts';

/** A callback receives the call's data, as in `.then(eval)`, or its other arguments, as in `Thread(target, args)`. */
export function runCallbacks(effects: Effects, call: LibraryCall, result: Value): Value {
  const { path, method, receiver, args } = call;
  const data = receiver?.items?.length ? anyItemOf(receiver) : deriveValue([result]);
  const following = args.slice(args.findIndex(({ invoke }) => invoke) + 1);
  const forwarded = CALLS.schedule.test(path) && (findOption(args, /^args$/) ?? listValue(following)).items;
  const results = args.flatMap((arg) => {
    if (arg.invoke) return arg.invoke(forwarded || [data, deriveValue([data])]);
    if (!arg.path || !/^(then|map|forEach)$/.test(method ?? path)) return [];
    return modelLibraryCall(effects, { ...call, path: arg.path, method: undefined, args: [data] });
  });
  if (results.length === 0 || (result.items && method !== 'map')) return result;
  return method === 'map' ? listValue(results) : { ...result, ...deriveValue([result, ...results]) };
}

/** Returns what `new Promise(executor)` may resolve with. */
export function modelPromise(executor: Value): Value {
  const settled: Value[] = [];
  const invoke = (values: Value[]): Value => {
    settled.push(...values);
    return UNKNOWN_VALUE;
  };
  executor.invoke?.([{ ...UNKNOWN_VALUE, invoke }]);
  return deriveValue(settled);
}
