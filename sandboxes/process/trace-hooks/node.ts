/**
 * Preloaded into Node in a traced run, to report reads of `process.env` and code compiled at run time, as by `eval`.
 * Each report is an attempt to open a fake path that contains the details, which the host reads from strace's log.
 */
import { openSync } from 'node:fs';
import { Session } from 'node:inspector';
import { join } from 'node:path';
import { RUNTIME_DIR } from '../../../src/backends/process/layout.ts';

/** In a native sandbox, npm is wherever the host's Node is installed. */
const RUNTIME_CODE = ['node:', '/usr/', `${RUNTIME_DIR}/`, join(process.execPath, '../../lib/node_modules/')];
const reported = new Set<string>();

function report(kind: 'env' | 'code', text: string, site: string): void {
  const path = site.replace('file://', '');
  if (RUNTIME_CODE.some((prefix) => path.startsWith(prefix)) || reported.has(kind + text)) return;
  reported.add(kind + text);
  try {
    openSync(`/dev/null/saw\n${kind}\n${path}\n${text.slice(0, 1000).replaceAll('\0', '')}`, 'r');
  } catch {}
}

function findCallSite(trap: (...args: never[]) => unknown): string {
  const { prepareStackTrace } = Error;
  const holder: { stack?: NodeJS.CallSite } = {};
  Error.prepareStackTrace = (_error, sites) => sites.find((site) => site.getFileName() || site.isEval());
  Error.captureStackTrace(holder, trap);
  const site = holder.stack;
  Error.prepareStackTrace = prepareStackTrace;
  return `${site?.getFileName() ?? ''}:${site?.getLineNumber()}`;
}

function get(env: NodeJS.ProcessEnv, name: string | symbol): unknown {
  if (typeof name === 'string') report('env', name, findCallSite(get));
  return Reflect.get(env, name);
}

function ownKeys(env: NodeJS.ProcessEnv): (string | symbol)[] {
  report('env', '*', findCallSite(ownKeys));
  return Reflect.ownKeys(env);
}

process.env = new Proxy(process.env, { get, ownKeys, set: (env, name, value) => Reflect.set(env, name, value) });

// The debugger is notified of all code that is compiled, and does not change how that code runs.
function watchCompiledCode(): void {
  const session = new Session();
  session.connect();
  session.post('Debugger.enable');
  session.post('Debugger.setSkipAllPauses', { skip: true });
  session.on('Debugger.scriptParsed', ({ params }) => {
    const caller = Object(params).stackTrace?.callFrames[0];
    const isVm = params.url.startsWith('evalmachine');
    if (!caller || (params.url !== '' && !isVm)) return;
    session.post('Debugger.getScriptSource', params, (_error, result) =>
      report('code', result?.scriptSource ?? '', isVm ? '' : `${caller.url}:${caller.lineNumber + 1}`),
    );
  });
}

// The process that `node --test` starts has no inspector. It runs the tests in child processes, which have one.
if (!process.execArgv.includes('--test')) watchCompiledCode();
