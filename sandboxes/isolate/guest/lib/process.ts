/** A process of the call's own. What it says of the machine is fixed, and tells nothing of the real one. */
import EventEmitter from 'node:events';
import type { Readable } from 'node:stream';
import {
  builtin,
  call,
  exit,
  isMain,
  mainModule,
  nextTick,
  notProvided,
  now,
  print,
  request,
  service,
  watcher,
} from '../core/api.ts';
import { MODULES } from '../provided.ts';
import { systemError } from './fs/errors.ts';
import { absolute, onPath } from './fs/paths.ts';
import { Output, openStdin } from './process/stdio.ts';
import { checkFunction, checkString, integer } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

const NODE = '/usr/bin/node';
const VERSION = '24.0.0';

/** Whatever is assigned to a variable becomes a string. */
const env: Record<string, string> = new Proxy(
  { ...call.launch.env },
  {
    set: (variables, name, value) => Reflect.set(variables, name, String(value)),
    get(variables, name) {
      if (typeof name === 'string') watcher.saw?.('env', name);
      return Reflect.get(variables, name);
    },
    ownKeys(variables) {
      watcher.saw?.('env', '*');
      return Reflect.ownKeys(variables);
    },
  },
);

function setExitCode(code: unknown): void {
  const number = typeof code === 'string' && code !== '' && Number.isInteger(Number(code)) ? Number(code) : code;
  call.exitCode =
    number === undefined || number === null ? undefined : integer('code', number, Number.MIN_SAFE_INTEGER);
}

const nanoseconds = () => Math.round(now() * 1e6);

function hrtime([seconds, nanos]: [number, number] = [0, 0]): [number, number] {
  const elapsed = nanoseconds() - seconds * 1e9 - nanos;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}

function chdir(directory: unknown): void {
  checkString('directory', directory);
  const { kind } = onPath('chdir', directory, (target) => request({ op: 'stat', target }).value);
  if (kind !== 'directory') throw systemError('ENOTDIR', 'chdir', directory);
  call.cwd = absolute(directory);
}

function emitWarning(warning: string | Error, options?: string | { type?: string }): void {
  const name = (typeof options === 'string' ? options : options?.type) ?? 'Warning';
  const error = typeof warning === 'string' ? Object.assign(new Error(warning), { name }) : warning;
  nextTick(() => {
    print('stderr', `(node:1) ${error.name}: ${error.message}\n`);
    process.emit('warning', error);
  });
}

/** Comparing the script's path with its own is one way for the entry to ask whether it is main. */
function commandLine(): string[] {
  const { entry } = call.launch;
  const argv = [NODE, entry, ...call.args];
  if (!service('readsScriptPath', entry).value) return argv;
  const set = (value: string) => {
    Object.defineProperty(argv, 1, { value, writable: true });
    return value;
  };
  // A function is called by something else. The path must exist, since guards pass it to `realpath`.
  return Object.defineProperty(argv, 1, { get: () => set(isMain() ? entry : '/dev/null'), set });
}

const memoryUsage = () => service('memoryUsage', null).value;

const unprovided = (name: string) => () => {
  throw notProvided(`process.${name}`);
};

export const process = Object.assign(new EventEmitter(), {
  title: 'node',
  version: `v${VERSION}`,
  versions: { node: VERSION },
  release: { name: 'node' },
  platform: 'linux',
  arch: 'x64',
  pid: 1,
  ppid: 0,
  argv: commandLine(),
  argv0: 'node',
  execArgv: [],
  execPath: NODE,
  env,
  stdout: new Output(1),
  stderr: new Output(2),
  cwd: () => call.cwd,
  chdir,
  umask: (mask?: unknown) => (mask === undefined ? 0o22 : unprovided('umask(mask)')()),
  getuid: () => 1000,
  geteuid: () => 1000,
  getgid: () => 1000,
  getegid: () => 1000,
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(nanoseconds()) }),
  uptime: () => now() / 1000,
  emitWarning,
  exit(code?: unknown): never {
    if (code !== undefined) setExitCode(code);
    return exit();
  },
  nextTick(callback: unknown, ...args: unknown[]): void {
    checkFunction('callback', callback);
    nextTick(() => callback(...args));
  },
  getBuiltinModule: (id: string) => (Object.hasOwn(MODULES, id.replace(/^node:/, '')) ? builtin(id) : undefined),
  loadEnvFile(path = '.env'): void {
    const variables = service('parseEnv', lazy.fs().readFileSync(path, 'utf8')).value;
    for (const [name, value = ''] of Object.entries(variables)) env[name] ??= value;
  },
  kill: unprovided('kill'),
  abort: unprovided('abort'),
  cpuUsage: unprovided('cpuUsage'),
  memoryUsage: Object.assign(memoryUsage, { rss: () => memoryUsage().rss }),
});

let stdin: Readable | undefined;
Object.defineProperties(process, {
  stdin: { get: () => (stdin ??= openStdin()), enumerable: true, configurable: true },
  exitCode: { get: () => call.exitCode, set: setExitCode, enumerable: true },
  mainModule: { get: mainModule, configurable: true },
  // Packages test for this to tell Node from a browser.
  [Symbol.toStringTag]: { value: 'process' },
});

call.emit = (event, ...args) => process.emit(event, ...args);
call.outputs = process;

export default process;
