/**
 * The runner for JavaScript and TypeScript: `node run-script.js FORM SCRIPT [ARG]...` runs a skill as a program or
 * calls it as a function. It reads the input from descriptor 4, and writes reports to descriptor 3.
 */
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import Module from 'node:module';
import { pathToFileURL } from 'node:url';
import { PROXY } from '../../src/backends/process/layout.ts';
import type { RunnerReport } from '../../src/backends/process/protocol.ts';
import { InexactInputError, parseFunctionInput } from '../../src/json.ts';
import { writeJson } from '../../src/json-writer.ts';
import { SKILL_DIR } from '../../src/sandbox-paths.ts';
import { callSkill, type Send } from '../call-skill.ts';
import { createAbortReason } from '../function-end.ts';
import { findScriptPathRead } from '../main-guard.ts';
import { UnawaitedWork } from './unawaited.ts';

const MAIN_GUARD = /\b(require\.main|module\.parent|import\.meta\.main)/;
const EXPORT =
  /\b(export\s+default|export\s+(async\s+function|function|const)\s+run\b|module\.exports\s*=|exports\.run\s*=)/;
const FOREIGN_FRAME = new RegExp(`\\n\\s+at (?!.*${SKILL_DIR}/).*`, 'g');
// Saved before the skill can change them.
const { stringify } = JSON;
const workdir = process.cwd();

const [runner = '', form = '', script = '', ...args] = process.argv.splice(1);
const input = readFileSync(4, 'utf8');
const report = (header: RunnerReport, body = '') => writeFileSync(3, `${stringify(header)}\n${body}`);

function describeThrown(thrown: unknown): RunnerReport {
  const { message = thrown, stack, code } = Object(thrown);
  const skillStack = typeof stack === 'string' ? stack.replace(FOREIGN_FRAME, '') : undefined;
  const truncate = (value: unknown, length: number) =>
    value === undefined ? undefined : String(value).slice(0, length);
  return {
    kind: 'threw',
    message: String(message).slice(0, 4000),
    stack: truncate(skillStack, 8000),
    code: truncate(code, 256),
  };
}

/** `fetch` times out after five minutes, and a nested call may take longer. */
const sendWithoutTimeout: Send = (path, { method, body }) =>
  new Promise((resolve, reject) => {
    const { text } = process.getBuiltinModule('node:stream/consumers');
    const { request } = process.getBuiltinModule('node:http');
    const toProxy = { ...PROXY, path, method, agent: false };
    request(toProxy, (response) => resolve({ text: () => text(response) }))
      .on('error', reject)
      .end(body);
  });

type SkillFunction = (input: unknown, context: object) => unknown;
const isSkillFunction = (value: unknown): value is SkillFunction =>
  typeof value === 'function' && !/^class\b/.test(String(value));

function readArgument(): unknown {
  try {
    return parseFunctionInput(input || '{}');
  } catch (error) {
    if (!(error instanceof InexactInputError)) throw error;
    report({ kind: 'inexact-input', message: error.message });
    process.exit(0);
  }
}

/** The agent sends SIGALRM for a timeout, and SIGTERM for a cancellation. */
function createStopSignal(): AbortSignal {
  const controller = new AbortController();
  process.on('SIGALRM', () => controller.abort(createAbortReason('timeout')));
  process.on('SIGTERM', () => controller.abort(createAbortReason('cancel')));
  // A function may wait for nothing but its signal, and a signal's listener does not keep Node running.
  const keepAlive = setInterval(() => {}, 2 ** 30);
  controller.signal.addEventListener('abort', () => clearInterval(keepAlive));
  return controller.signal;
}

function describeResult(value: unknown): [RunnerReport, string?] {
  try {
    return [{ kind: 'returned' }, writeJson(value, 'result') ?? 'null'];
  } catch (error) {
    return [{ kind: 'unserializable', message: String(Object(error).message).slice(0, 4000) }];
  }
}

async function callFunction(skill: SkillFunction, work: UnawaitedWork): Promise<never> {
  report({ kind: 'function' });
  let signal: AbortSignal | undefined;
  const context = {
    executionId: process.env.SANDBOX_EXECUTION_ID,
    workdir,
    fetch: (...request: Parameters<typeof fetch>) => fetch(...request),
    log: console.error,
    get signal() {
      signal ??= createStopSignal();
      return signal;
    },
    call: (name: string, callInput: unknown) => callSkill(sendWithoutTimeout, name, callInput),
  };
  const reportNeverSettles = () => report(describeThrown("The function's promise never settles."));
  process.once('beforeExit', reportNeverSettles);
  const [header, body] = await Promise.try(skill, readArgument(), context).then(
    describeResult,
    (error): [RunnerReport] => {
      console.error(error);
      return [describeThrown(error)];
    },
  );

  let unawaited: 'failed' | 'abandoned' | undefined;
  process.off('beforeExit', reportNeverSettles);
  process.on('uncaughtException', (error) => {
    unawaited = 'failed';
    console.error(error);
  });
  // The result is reported on exit, because unawaited work may call `process.exit` too.
  process.on('exit', () => {
    report(header.kind === 'returned' ? { ...header, unawaited } : header, body);
    process.exitCode = 0;
  });
  if (await work.finish()) unawaited ??= 'abandoned';
  process.exit(0);
}

/**
 * As in the isolate, a file with a "run only if main" guard runs as a program, unless it exports something before the
 * guard and the call has an input.
 */
async function start(): Promise<void> {
  const source = readFileSync(script, 'utf8');
  const guards = [source.search(MAIN_GUARD), findScriptPathRead(source)].filter((pos) => pos >= 0);
  const [isGuarded, guardAt] = [guards.length > 0, Math.min(...guards)];
  const isProgram =
    form === 'program' || (form === 'auto' && isGuarded && !(input && EXPORT.test(source.slice(0, guardAt))));
  process.argv.push(isProgram || !isGuarded ? script : runner, ...args);
  if (isProgram) return Module.runMain(script);

  const work = new UnawaitedWork();
  const { default: defaultExport, run } = await import(pathToFileURL(script).href);
  const skill = [defaultExport, defaultExport?.default, run, defaultExport?.run].find(isSkillFunction);
  if (skill) return callFunction(skill, work);
  work.stopTracking();
  if (form === 'function') report({ kind: 'no-function' });
  else if (isGuarded) {
    // The file exports no function, and its guard kept it from running, so it is started again as a program.
    const programArgs = [...process.execArgv, runner, 'program', script, ...args];
    process.exit(spawnSync(process.execPath, programArgs, { stdio: [0, 1, 2, 3, 4] }).status ?? 1);
  }
}

// Without this, Node drops the output that a full pipe has not yet accepted when a script calls `process.exit`.
for (const stream of [process.stdout, process.stderr]) Object(stream)._handle?.setBlocking(true);
process.on(
  'uncaughtExceptionMonitor',
  (error) => process.listenerCount('uncaughtException') || report(describeThrown(error)),
);
start();
