/** Runs a skill under strace for a review, and turns strace's output into events. The skill can forge that output. */

import { hash } from 'node:crypto';
import { posix } from 'node:path';
import type { EventLog } from '../../broker/event-log.ts';
import type { EventDetails } from '../../broker/events.ts';
import { isAtOrBelow } from '../../paths.ts';
import { WORK_DIR } from '../../sandbox-paths.ts';
import { KB, MB } from '../../units.ts';
import { PROXY, RUNTIME_DIR } from './layout.ts';

const SYSCALLS =
  'execve execveat open openat openat2 creat truncate rename renameat renameat2 symlink symlinkat link linkat unlink unlinkat connect sendto';

/**
 * `-D` keeps the skill a direct child of the agent. `status` keeps each system call on one line. `?` marks a system
 * call that the architecture may lack.
 */
const STRACE_FLAGS = '-D -f -y -Y -qq --seccomp-bpf -s 2048 -o /dev/fd/5 -e signal=none -e status=successful,failed';
export const STRACE = ['strace', ...STRACE_FLAGS.split(' '), '-e', `trace=?${SYSCALLS.replaceAll(' ', ',?')}`, '--'];

/** Adds `sandboxes/process/trace-hooks` and a hook for bash. A hook reports by opening a path that cannot exist. */
export const addTraceHooks = (env: Record<string, string>): Record<string, string> => ({
  ...env,
  NODE_OPTIONS: `${env.NODE_OPTIONS} --require ${RUNTIME_DIR}/watch-node.js`,
  PYTHONPATH: `${RUNTIME_DIR}:${env.PYTHONPATH}`,
  'BASH_FUNC_command_not_found_handle%%': `() { local all="$*"; { : <"/dev/null/saw\nmissing\n\n\${all:0:2000}"; } 2>&-; echo "$0: $1: command not found" >&2; return 127; }`,
});

const MAX_TRACE_BYTES = 256 * MB;
const MAX_LINE_LENGTH = 256 * KB;
const MAX_DEDUPLICATED_EVENTS = 20_000;
const MAX_NAME_LENGTH = 80;
const SYSCALL_LINE = /^(\d+<([^>]*)>) +(\w+)\((.*)\) += (-?\d+)(?:<([^>]*)>)?/;
/** A string, or a descriptor's path. The closing quote is optional, or a forged line could take quadratic time. */
const STRING_OR_PATH = /"((?:[^"\\]|\\.)*)"?|<([^<>]*)>/g;
const HOOK_REPORT = /^\/dev\/null\/saw\n(\w+)\n(.*)\n([\s\S]*)/;
/** strace names a thread, not its process. */
const NODE_THREAD = /^(MainThread|libuv-worker|node-MainThread)$/;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', v: '\v', f: '\f' };
/** The paths that every program opens as it starts. */
const ROUTINE_PATH =
  /^\/(usr|lib\w*|bin|opt|sys|dev|run\/sandbox|etc\/(ld\.so|ssl|python)|proc(?!.*\/environ$))|\/__pycache__\//;

function unescapeText(text: string): string {
  const bytes = text.replace(/\\([0-7]{1,3}|.)/g, (_, code: string) =>
    /\d/.test(code) ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
  );
  return Buffer.from(bytes, 'latin1').toString('utf8', 0, 4 * KB);
}

/** Returns a system call's strings, and the first two as paths, each resolved against the descriptor before it. */
function parseArguments(args: string): { strings: string[]; paths: string[] } {
  const [strings, paths]: [string[], string[]] = [[], []];
  let dir = WORK_DIR;
  for (const [, string, descriptor] of args.matchAll(STRING_OR_PATH)) {
    if (string === undefined) dir = unescapeText(String(descriptor));
    else if (strings.push(unescapeText(string)) <= 2) paths.push(posix.resolve('/', dir, strings.at(-1) ?? ''));
  }
  return { strings, paths };
}

function parseHookReport([, what, at, text = '']: string[]): EventDetails[] {
  if (what === 'missing') return [{ type: 'process.missing', command: text }];
  return [what === 'env' ? { type: 'env.read', name: text, at } : { type: 'code.generated', code: text, at }];
}

function parseSocketCall(args: string): EventDetails[] {
  const [, port, host] = /sin6?_port=htons\((\d+)\).{0,80}?"([\da-f.:]+)"[^"]*$/.exec(args.slice(-300)) ?? [];
  const isProxy = host === PROXY.host && Number(port) === PROXY.port;
  return host && !isProxy && port !== '0' ? [{ type: 'connection.attempted', host, port: Number(port) }] : [];
}

/** strace may keep a process's old name after an `exec`, so `renamed` collects the new ones, by strace's label. */
export function parseTraceLine(line: string, renamed = new Map<string, string>()): EventDetails[] {
  const [, label = '', program = '', call, args = '', result, opened] = SYSCALL_LINE.exec(line) ?? [];
  if (call === undefined) return [];
  if (call === 'connect' || call === 'sendto') return parseSocketCall(args);
  const { strings, paths } = parseArguments(args);
  const [first = '', second = ''] = paths;
  if (call.startsWith('exec')) {
    const [path = '', ...argv] = strings;
    if (result === '0' && renamed.size < MAX_DEDUPLICATED_EVENTS)
      renamed.set(label.slice(0, MAX_NAME_LENGTH), posix.basename(path).slice(0, MAX_NAME_LENGTH));
    return [{ type: 'process.started', path, argv }];
  }

  const details = {
    by: renamed.get(label) ?? (NODE_THREAD.test(program) ? 'node' : unescapeText(program)),
    ...(Number(result) < 0 && { failed: true }),
  };
  const toFileEvents = (type: 'file.read' | 'file.write' | 'file.remove', path: string): EventDetails[] => {
    const isRoutine = ROUTINE_PATH.test(path) && (type === 'file.read' || /^\/dev\/|__pycache__/.test(path));
    // strace shows no string for a bad pointer, and a pipe has no path.
    return isRoutine || !path.startsWith('/') ? [] : [{ type, path, ...details }];
  };
  if (call.startsWith('unlink')) return toFileEvents('file.remove', first);
  if (call.startsWith('rename')) return [...toFileEvents('file.remove', first), ...toFileEvents('file.write', second)];
  if (call.includes('link')) return toFileEvents('file.write', second);
  const hookReport = HOOK_REPORT.exec(strings[0] ?? '');
  if (hookReport) return parseHookReport(hookReport);
  // strace prints the opened file's real path, with symlinks resolved.
  const path = opened === undefined ? first : unescapeText(opened);
  const flags = args.slice(args.lastIndexOf('"'));
  if (flags.includes('O_DIRECTORY')) return [];
  const writes = !call.startsWith('open') || /O_(WRONLY|RDWR|CREAT|TRUNC)/.test(flags);
  return toFileEvents(writes ? 'file.write' : 'file.read', path);
}

/** Emits each distinct event once, except for reads below `installationPaths`. */
export async function emitTraceEvents(
  trace: AsyncIterable<Buffer>,
  eventLog: EventLog,
  installationPaths: string[] = [],
): Promise<void> {
  const isRoutineRead = (event: EventDetails) =>
    event.type === 'file.read' && installationPaths.some((path) => isAtOrBelow(path, event.path));
  const seen = new Set<string>();
  const renamed = new Map<string, string>();
  let [rest, bytes] = ['', 0];
  for await (const chunk of trace) {
    bytes += chunk.length;
    const lines = bytes > MAX_TRACE_BYTES ? [] : (rest + chunk.toString('latin1')).split('\n');
    rest = lines.pop()?.slice(0, MAX_LINE_LENGTH) ?? '';
    if (bytes > MAX_TRACE_BYTES) eventLog.emit({ type: 'watch.failed', reason: 'its trace is too long to read' });
    for (const event of lines.flatMap((line) => parseTraceLine(line, renamed))) {
      if (isRoutineRead(event)) continue;
      const key = hash('sha1', JSON.stringify(event));
      if (!seen.has(key)) eventLog.emit(event);
      if (seen.size < MAX_DEDUPLICATED_EVENTS) seen.add(key);
    }
  }
  if (bytes === 0) eventLog.emit({ type: 'watch.failed', reason: 'strace does not work in this sandbox' });
}
