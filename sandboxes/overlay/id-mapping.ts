/**
 * When the host is root, the sandbox runs as a user that owns nothing. An idmapped mount shows it the project as its own,
 * and takes its mapping from a user namespace, which this file creates.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, writeFileSync } from 'node:fs';

const ID_COUNT = 2 ** 32 - 1;

/** Returns the text of a `uid_map` that swaps two ids. The rest must be mapped too, or their files could not be deleted. */
export function swapIds(first: number, second: number): string {
  if (first === second) return `0 0 ${ID_COUNT}\n`;
  const [low, high] = [Math.min(first, second), Math.max(first, second)];
  const ranges = [
    [0, 0, low],
    [low, high, 1],
    [low + 1, low + 1, high - low - 1],
    [high, low, 1],
    [high + 1, high + 1, ID_COUNT - high - 1],
  ];
  return ranges.flatMap((range) => (range[2] === 0 ? [] : `${range.join(' ')}\n`)).join('');
}

/** Returns the namespace's descriptor. A process with threads, as Node is, cannot create a user namespace itself. */
export async function openIdMapping(owner: { uid: number; gid: number }, sandboxId: number): Promise<number> {
  const child = spawn('unshare', ['--user', '/bin/sh', '-c', 'echo; read _'], { stdio: ['pipe', 'pipe', 'ignore'] });
  try {
    await once(child, 'spawn');
    await once(child.stdout, 'readable');
    writeFileSync(`/proc/${child.pid}/uid_map`, swapIds(owner.uid, sandboxId));
    writeFileSync(`/proc/${child.pid}/gid_map`, swapIds(owner.gid, sandboxId));
    return openSync(`/proc/${child.pid}/ns/user`, 'r');
  } finally {
    child.stdin.destroy();
    if (child.pid && child.exitCode === null) await once(child, 'exit');
  }
}
