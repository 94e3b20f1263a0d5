/** Describes the state of the isolate and its jail for `sandbox doctor`. */
import type { SandboxError } from '../../errors.ts';
import type { Finding } from '../backend.ts';
import { type JailProblem, type JailSetting, NoJailError } from './jail.ts';

export function describeWorkingIsolate(setting: JailSetting, bubblewrapProblem: JailProblem | undefined): Finding[] {
  const ok = (name: string, detail: string): Finding => ({ name, state: 'ok', detail });
  const withoutBubblewrap = `${bubblewrapProblem?.cause}. Workers run under seccomp alone, and "jail: required" refuses every call.`;
  const isolate = `A new V8 isolate for each call, in a worker process with an empty environment (Node ${process.version}).`;
  if (setting === 'off') {
    const detail = 'The policy turns the jail off, so code that escapes from V8 has all of your rights.';
    return [ok('isolate', isolate), { name: 'jail', state: 'missing', detail, fix: 'Remove "jail: off" from it.' }];
  }
  return [
    ok('isolate', isolate),
    ok('jail', 'Workers run under a seccomp filter: they can open no file or socket, and start or signal no process.'),
    bubblewrapProblem
      ? { name: 'bubblewrap', state: 'missing', detail: withoutBubblewrap, fix: bubblewrapProblem.fix }
      : ok('bubblewrap', 'Workers also have their own namespaces, with none of your files.'),
    ok('limits', "The host watches each worker's time and memory, peaks included."),
  ];
}

export function describeFailure(error: SandboxError, hasFallback: boolean): Finding {
  if (error instanceof NoJailError) {
    const detail = `JavaScript skills and schema checks need the native backend or a container, because ${error.reason}.`;
    return { name: 'jail', state: hasFallback ? 'missing' : 'failed', detail, fix: error.hint };
  }
  return { name: 'isolate', state: 'failed', detail: error.message, fix: error.hint };
}
