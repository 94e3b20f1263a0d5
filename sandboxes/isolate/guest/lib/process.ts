/** Implements `process` for one call. Details about the machine are fixed, and reveal nothing about the host. */
import EventEmitter from 'node:events';
import type { Readable, Writable } from 'node:stream';
import {
  call,
  callWorker,
  exit,
  isMain,
  mainModule,
  nextTick,
  notProvided,
  observer,
  request,
  requireBuiltin,
} from '../core/api.ts';
import { systemError, withSystemErrors } from './fs/errors.ts';
import { umask } from './fs/modes.ts';
import { toAbsolute } from './fs/paths.ts';
import { Output, openStdin, upgradeToStream } from './process/stdio.ts';
import { usage } from './process/usage.ts';
import { emitWarning, printWarning } from './process/warnings.ts';
import { createUnsupportedStub, validateFunction, validateInteger, validateString } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

const NODE = '/usr/bin/node';
const VERSION = '24.0.0';

/** As in Node, values assigned to `process.env` are converted to strings. */
const env: Record<string, string> = new Proxy(
  { ...call.launch.env },
  {
    set(variables, name, value) {
      // A running isolate cannot change its time zone, so local times would be silently wrong.
      if (name === 'TZ' && String(value) !== (call.launch.env.TZ ?? 'UTC'))
        throw notProvided('Changing process.env.TZ');
      return Reflect.set(variables, name, String(value));
    },
    get(variables, name) {
      if (typeof name === 'string') observer.report?.('env', name);
      return Reflect.get(variables, name);
    },
    ownKeys(variables) {
      observer.report?.('env', '*');
      return Reflect.ownKeys(variables);
    },
  },
);

function setExitCode(code: unknown): void {
  const number = typeof code === 'string' && code !== '' && Number.isInteger(Number(code)) ? Number(code) : code;
  call.exitCode =
    number === undefined || number === null ? undefined : validateInteger('code', number, Number.MIN_SAFE_INTEGER);
}

function chdir(directory: unknown): void {
  validateString('directory', directory);
  const enter = () => {
    const target = toAbsolute(directory);
    if (request({ op: 'stat', target }).value.kind !== 'directory') throw systemError('ENOTDIR', 'chdir');
    call.cwd = target;
  };
  withSystemErrors(enter, 'chdir', call.cwd, directory);
}

/** Scripts compare `argv[1]` with their own path to find out whether they are the main module. */
function createArgv(): string[] {
  const { entry } = call.launch;
  const argv = [NODE, entry, ...call.args];
  if (!callWorker('readsScriptPath', entry).value) return argv;
  const set = (value: string) => {
    Object.defineProperty(argv, 1, { value, writable: true });
    return value;
  };
  // A skill called as a function is not the main module. The path must exist, as scripts pass it to `realpath`.
  return Object.defineProperty(argv, 1, { get: () => set(isMain() ? entry : '/dev/null'), set });
}

const outputs = { stdout: new Output(1), stderr: new Output(2) };

export function upgradeOutputsToStreams(Base: typeof Writable): void {
  for (const output of Object.values(outputs)) upgradeToStream(output, Base);
}

/** These throw. Other missing members stay undefined, because packages feature-detect them. */
const UNSUPPORTED = [
  ...['abort', 'dlopen', 'execve', 'getActiveResourcesInfo', 'kill', 'ref', 'resourceUsage', 'unref'],
  ...['initgroups', 'setegid', 'seteuid', 'setgid', 'setgroups', 'setuid', 'setUncaughtExceptionCaptureCallback'],
];

export const process = Object.assign(new EventEmitter(), {
  title: 'node',
  version: `v${VERSION}`,
  versions: { node: VERSION, v8: '13.6.233.8-node.10', uv: '1.51.0', modules: '137', napi: '10' },
  features: {
    inspector: false,
    debug: false,
    uv: true,
    ipv6: false,
    tls: false,
    require_module: true,
    typescript: 'transform',
  },
  config: { target_defaults: {}, variables: {} },
  allowedNodeEnvironmentFlags: new Set<string>(),
  release: { name: 'node' },
  platform: 'linux',
  arch: 'x64',
  pid: 1,
  ppid: 0,
  argv: createArgv(),
  argv0: 'node',
  execArgv: [],
  execPath: NODE,
  env,
  ...outputs,
  openStdin: (): Readable => standardInput().resume(),
  cwd: () => call.cwd,
  chdir,
  umask,
  getuid: () => 1000,
  geteuid: () => 1000,
  getgid: () => 1000,
  getegid: () => 1000,
  getgroups: () => [1000],
  ...usage,
  emitWarning: (warning: unknown, ...rest: unknown[]): void => emitWarning(process, warning, rest),
  exit(code?: unknown): never {
    if (code !== undefined) setExitCode(code);
    return exit();
  },
  nextTick(callback: unknown, ...args: unknown[]): void {
    validateFunction('callback', callback);
    nextTick(() => callback(...args));
  },
  getBuiltinModule(id: unknown): unknown {
    validateString('id', id);
    return (requireBuiltin('module') as typeof import('node:module')).isBuiltin(id) ? requireBuiltin(id) : undefined;
  },
  loadEnvFile(path = '.env'): void {
    const variables = callWorker('parseEnv', lazy.fs().readFileSync(path, 'utf8')).value;
    for (const [name, value = ''] of Object.entries(variables)) env[name] ??= value;
  },
  ...Object.fromEntries(UNSUPPORTED.map((name) => [name, createUnsupportedStub(`process.${name}`)])),
});

process.on('warning', printWarning);

let stdin: Readable | undefined;
const standardInput = () => (stdin ??= openStdin());

Object.defineProperties(process, {
  stdin: { get: standardInput, enumerable: true, configurable: true },
  exitCode: { get: () => call.exitCode, set: setExitCode, enumerable: true },
  mainModule: { get: mainModule, configurable: true },
  // Packages test for this to tell Node from a browser.
  [Symbol.toStringTag]: { value: 'process' },
});

call.emit = (event, ...args) => process.emit(event, ...args);
call.outputs = process;

export default process;
