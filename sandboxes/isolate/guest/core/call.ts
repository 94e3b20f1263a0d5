/** Runs the isolate's one call: loads the entry, runs it as a function or a program, and ends the call once. */
import type { JobOutcome, LaunchOptions } from '../../../../src/backends/isolate/protocol.ts';
import { InexactInputError, parseFunctionInput } from '../../../../src/json.ts';
import { writeJson } from '../../../../src/json-writer.ts';
import { callSkill } from '../../../call-skill.ts';
import { createAbortReason } from '../../../function-end.ts';
import { type Body, callWorker, failureReasons, notify } from './bridge.ts';
import { load } from './commonjs.ts';
import { describeThrown } from './errors.ts';
import { openEntry } from './es-modules.ts';
import { beginOperation, countTasksRun, hasAbandonedReads, runTicks, windDown } from './event-loop.ts';
import { initForm, resolveForm } from './form.ts';
import { requireLib } from './libs.ts';
import { explainMissingGlobal } from './stubs.ts';

export interface CallState {
  launch: LaunchOptions;
  /** A program's arguments, after the script's path. */
  args: string[];
  cwd: string;
  exitCode: number | undefined;
  /** Set when the `process` module loads. Returns whether the event had a listener. */
  emit?: (event: string, ...args: unknown[]) => boolean;
  /** Set along with `emit`. The console writes to these, because a skill may replace their `write` method. */
  outputs?: Record<'stdout' | 'stderr', { write(text: string): unknown }>;
}

/** The exit codes that Node uses for these two cases. */
const [LISTENER_FAILED, UNSETTLED_AWAIT] = [7, 13];

export const call = {} as CallState;
let stage: 'loading' | 'function' | 'program' = 'loading';
let exiting = false;
/** How many tasks had run when `beforeExit` was last emitted. */
let tasksAtBeforeExit: number | undefined;

/** The function's outcome. It is sent once the work that the function did not await has finished. */
let settled: { outcome: JobOutcome; body?: Body; hasFailedSince?: boolean } | undefined;

/** After this, the worker rejects every request and disposes of the isolate. */
function end(outcome: JobOutcome, body?: Body): void {
  notify({ op: 'end', outcome }, body);
}

function settle(outcome: JobOutcome, body?: Body): void {
  settled = { outcome, body };
  windDown();
}

function endFunction({ outcome, body, hasFailedSince }: NonNullable<typeof settled>): void {
  const unawaited = hasFailedSince ? 'failed' : hasAbandonedReads() ? 'abandoned' : undefined;
  end(outcome.kind === 'returned' ? { ...outcome, unawaited } : outcome, body);
}

export function print(stream: 'stdout' | 'stderr', chunk: Body): void {
  const asResult = stage !== 'function' && call.launch.form !== 'function';
  // Frames have a maximum size, so long output is sent in chunks.
  const bytes = typeof chunk === 'string' && chunk.length > 65_536 ? callWorker('encode', 'utf8', chunk).bytes : chunk;
  if (typeof bytes === 'string') notify({ op: 'print', stream, asResult }, bytes);
  else {
    for (let pos = 0; pos < bytes.length; pos += 262_144) {
      notify({ op: 'print', stream, asResult }, bytes.subarray(pos, pos + 262_144));
    }
  }
}

function emitExit(): void {
  if (exiting) return;
  exiting = true;
  call.emit?.('exit', call.exitCode ?? 0);
}

function endProgram(): void {
  end({ kind: 'exited', exitCode: (call.exitCode ?? 0) & 255 });
}

export function exit(): never {
  emitExit();
  if (settled) endFunction(settled);
  else endProgram();
  throw new Error('The process has exited.');
}

function classifyError(thrown: unknown) {
  const error = explainMissingGlobal(thrown) ?? thrown;
  const { message, stack, code } = describeThrown(error);
  const outOfMemory =
    Error.isError(error) && error instanceof RangeError && /allocation failed|could not allocate memory/i.test(message);
  return { message, stack, code, reason: outOfMemory ? 'memory' : failureReasons.get(error as object) };
}

/** Ends the call with an uncaught error. `inListener` is true if an `uncaughtException` listener threw it. */
function fail(thrown: unknown, inListener = false): void {
  const { message, stack, code, reason } = classifyError(thrown);
  if (settled && reason !== 'memory') {
    settled.hasFailedSince = true;
    print('stderr', `${stack ?? message}\n`);
    return;
  }
  if (!exiting || call.exitCode === undefined) call.exitCode = inListener ? LISTENER_FAILED : 1;
  try {
    if (!inListener) emitExit();
  } catch {
    // The first error is the one to report.
  }
  if (reason) end({ kind: 'failed', reason, message, stack });
  else if (stage === 'function' || (call.exitCode ?? 1) === 1)
    end({ kind: 'threw', inFunction: stage === 'function', message, stack, code });
  else {
    print('stderr', `${stack ?? message}\n`);
    endProgram();
  }
}

/** Passes an uncaught error to the skill's listeners, as Node does, and fails the call if there are none. */
export function handleUncaught(error: unknown, origin: NodeJS.UncaughtExceptionOrigin, reported = error): void {
  try {
    call.emit?.('uncaughtExceptionMonitor', error, origin);
    if (!call.emit?.('uncaughtException', error, origin)) fail(reported);
  } catch (again) {
    fail(again, true);
  }
}

export function handleUnhandledRejection(reason: unknown): void {
  if (call.emit?.('unhandledRejection', reason)) return;
  const message = `A promise was rejected with the reason "${describeThrown(reason).message}", and nothing handled it.`;
  const error = Error.isError(reason) ? reason : Object.assign(new Error(message), { code: 'ERR_UNHANDLED_REJECTION' });
  handleUncaught(error, 'unhandledRejection', reason);
}

function onReturned(value: unknown): void {
  let json: string;
  try {
    json = writeJson(value, 'result') ?? 'null';
  } catch (error) {
    const { message } = describeThrown(error);
    end({ kind: 'failed', reason: /Invalid string length/.test(message) ? 'oversize' : 'unserializable', message });
    return;
  }
  if (json.length > call.launch.outputLimit) end({ kind: 'failed', reason: 'oversize', message: '' });
  else settle({ kind: 'returned' }, json);
}

function onRejected(thrown: unknown): void {
  const { reason, ...error } = classifyError(thrown);
  if (reason) fail(thrown);
  else settle({ kind: 'threw', inFunction: true, ...error });
}

/** The host gives a grace period only to a function that has read `ctx.signal`. */
function createAbortSignal(): AbortSignal {
  const { done } = beginOperation((id) => ({ op: 'await-stop', id }));
  const controller = new AbortController();
  done.then(({ value }) => controller.abort(createAbortReason(value)));
  return controller.signal;
}

function createContext(): object {
  let signal: AbortSignal | undefined;
  return {
    executionId: call.launch.executionId,
    workdir: call.launch.cwd,
    fetch: (...args: Parameters<typeof fetch>) => (requireLib('fetch').fetch as typeof fetch)(...args),
    log: (...args: unknown[]) => (requireLib('console').console as Console).error(...args),
    call: (name: string, input: unknown) => callSkill(requireLib('fetch').fetch as typeof fetch, name, input),
    get signal() {
      signal ??= createAbortSignal();
      return signal;
    },
  };
}

function callFunction(skill: NonNullable<ReturnType<typeof resolveForm>>, input: string): void {
  let argument: unknown;
  try {
    argument = parseFunctionInput(input || '{}');
  } catch (error) {
    if (error instanceof InexactInputError) end({ kind: 'failed', reason: 'inexact-input', message: error.message });
    else fail(error);
    return;
  }
  new Promise((resolve) => resolve(skill(argument, createContext()))).then(onReturned, onRejected);
}

function onEntryLoaded(exports: unknown, input: string): void {
  const { form, entry } = call.launch;
  const skill = resolveForm(exports);
  stage = skill ? 'function' : 'program';
  if (skill) callFunction(skill, input);
  else if (form === 'function') {
    const message = `The manifest says "form: function", but ${entry} exports none as default or as "run".`;
    end({ kind: 'failed', reason: 'syntax', message });
  }
}

export function start(launch: LaunchOptions, input: string): void {
  Object.assign(call, { launch, cwd: launch.cwd, args: launch.inputAsArgument ? [input] : launch.args });
  initForm(launch, input);
  if (launch.isObserved) (requireLib('watch').startWatching as () => void)();
  const onLoadError = (error: unknown, origin: 'uncaughtException' | 'unhandledRejection') => {
    // If a listener handles the error, the work that the file started keeps running.
    stage = 'program';
    handleUncaught(error, origin);
  };
  try {
    const format = openEntry(
      launch.entry,
      (exports) => onEntryLoaded(exports, input),
      (error) => onLoadError(error, 'unhandledRejection'),
    );
    if (format === 'module') return;
    onEntryLoaded(load(launch.entry, format), input);
    runTicks();
  } catch (error) {
    onLoadError(error, 'uncaughtException');
  }
}

const neverSettles = (subject: string) => `${subject} never settles: nothing is left running that could settle it.`;

/** Called when the event loop has nothing left to run. */
export function onLoopDrained(): void {
  if (settled) endFunction(settled);
  else if (stage === 'function')
    end({ kind: 'threw', inFunction: true, message: neverSettles("The function's promise") });
  else if (tasksAtBeforeExit !== countTasksRun()) {
    tasksAtBeforeExit = countTasksRun();
    call.emit?.('beforeExit', call.exitCode ?? 0);
  } else {
    if (stage === 'loading') {
      print('stderr', `${neverSettles('A top-level await')}\n`);
      call.exitCode ||= UNSETTLED_AWAIT;
    }
    exit();
  }
}
