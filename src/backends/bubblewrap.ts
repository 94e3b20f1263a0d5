/** Finds bubblewrap for the isolate's jail and the native backend, and explains why it failed to start. */
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { SandboxError, tryOrUndefined } from '../errors.ts';
import { findBubblewrapCause, type Machine } from './bubblewrap-causes.ts';
import { findDownloaded, findOnPath, type RequiredProgram, requireProgram } from './required-program.ts';

/** Version 0.8 has both `--size` and `--disable-userns`. */
const BUBBLEWRAP: RequiredProgram = { name: 'bubblewrap', command: 'bwrap', minVersion: '0.8' };

/** For the isolate, which works with any version and can do without it, and so never waits for a download. */
export const findBubblewrap = (): string | undefined =>
  process.platform === 'linux' ? (findOnPath(BUBBLEWRAP) ?? findDownloaded(BUBBLEWRAP)) : undefined;

/** Returns a bubblewrap that can run a native sandbox, downloading one if needed. Rejects with the fix otherwise. */
export const requireBubblewrap = (): Promise<string> => requireProgram(BUBBLEWRAP);

function describeMachine(bubblewrap: string): Machine {
  const read = (path: string) => tryOrUndefined(() => readFileSync(path, 'utf8').trim());
  return {
    bubblewrap: tryOrUndefined(() => realpathSync(bubblewrap)) ?? bubblewrap,
    isContainer: ['/.dockerenv', '/run/.containerenv'].some(existsSync) || 'KUBERNETES_SERVICE_HOST' in process.env,
    hasSeccompFilter: /^Seccomp:\s*2$/m.test(read('/proc/self/status') ?? ''),
    sysctl: (name) => read(`/proc/sys/${name.replaceAll('.', '/')}`),
  };
}

/** `stderr` is what the bubblewrap at that path printed before its sandbox was ready. */
export function explainBubblewrapFailure(stderr: string, bubblewrap: string): SandboxError {
  const printed = stderr.trim().replace(/\s*\n\s*/g, ' ') || 'it exited with no message';
  const known = findBubblewrapCause(printed, describeMachine(bubblewrap));
  const message = `bubblewrap could not start a sandbox${known ? `, because ${known.cause}` : ''} (${printed}).`;
  // Any other text comes from the Node that bubblewrap has started.
  const fallback = /^(bwrap:|it exited)/.test(printed)
    ? 'Check that `bwrap --unshare-all --ro-bind / / --proc /proc true` works for this user.'
    : `${process.execPath} may need a file that a sandbox does not show. Use a Node from nodejs.org or conda-forge.`;
  return new SandboxError('BACKEND_UNAVAILABLE', message, known?.fix ?? fallback);
}
