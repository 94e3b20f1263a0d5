/** Keeps track of every process below the soak, also once its parent has died. */
import { readdirSync, readFileSync } from 'node:fs';

export interface Process {
  pid: number;
  parent: number;
  /** Together with the pid, this identifies a process even after the pid is reused. */
  startedAt: string;
  command: string;
}

function read(pid: string): Process[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
    return command ? [{ pid: Number(pid), parent: Number(fields[1]), startedAt: String(fields[19]), command }] : [];
  } catch {
    return [];
  }
}

/** It may have ended already. */
export const kill = ({ pid }: Process) => Promise.try(() => process.kill(pid, 'SIGKILL')).catch(() => false);

export class ProcessTracker {
  readonly #known = new Map<number, string>();
  readonly #folder: string;

  /**
   * Also tracks processes whose command line names `folder`, because the engine's processes detach from their parents
   * at once.
   */
  constructor(folder: string) {
    this.#folder = folder;
  }

  living(): Process[] {
    const all = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? read(name) : []));
    const below = (pid: number): Process[] =>
      all.filter(({ parent }) => parent === pid).flatMap((one) => [one, ...below(one.pid)]);
    const isKnown = ({ pid, startedAt, command }: Process) =>
      this.#known.get(pid) === startedAt || command.includes(this.#folder);
    const processes = new Set([
      ...below(process.pid),
      ...all.filter(isKnown).flatMap((one) => [one, ...below(one.pid)]),
    ]);
    for (const { pid, startedAt } of processes) this.#known.set(pid, startedAt);
    return [...processes];
  }
}
