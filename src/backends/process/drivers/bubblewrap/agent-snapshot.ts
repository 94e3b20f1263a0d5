/**
 * Builds a start-up snapshot for the agent, if this Node has none built in, as those of conda-forge and some Linux
 * distributions do not. It halves the agent's start. It holds only Node's own code, and nothing of the host or of a call.
 */
import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { tryOrUndefined } from '../../../../errors.ts';
import { PACKAGE_ROOT } from '../../../../paths.ts';
import { toCachePath } from '../../../program-cache.ts';

/** Those of `start-agent.sh`. Node refuses a snapshot that was built with other options for V8. */
const AGENT_NODE_OPTIONS = ['--disable-sigusr1', '--v8-pool-size=1'];
const ENTRY_SCRIPT = join(PACKAGE_ROOT, 'dist/agent-snapshot.cjs');

const runNode = (snapshot: string, ...args: string[]) =>
  promisify(execFile)(process.execPath, [...AGENT_NODE_OPTIONS, '--snapshot-blob', snapshot, ...args], {
    env: { OPENSSL_CONF: '/dev/null' },
    cwd: '/',
    timeout: 30_000,
  });

const tryOut = (snapshot: string) => runNode(snapshot, '/dev/null');

async function build(path: string): Promise<void> {
  const unfinished = `${path}.${process.pid}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(unfinished, '');
  try {
    await runNode(unfinished, '--build-snapshot', ENTRY_SCRIPT);
    await tryOut(unfinished);
  } catch (error) {
    // An empty file records that this Node cannot use a snapshot. A signal, such as Ctrl-C, says nothing about that.
    if (/^SIG(INT|TERM|HUP|KILL)$/.test(Object(error).signal)) return rmSync(unfinished);
    writeFileSync(unfinished, '');
  }
  // The sandbox may have another user.
  chmodSync(unfinished, 0o644);
  renameSync(unfinished, path);
}

export class AgentSnapshot {
  /** The build or the check that is under way. It never rejects. */
  pending: Promise<unknown> | undefined;
  #hasBuilt = false;
  #hasChecked = false;
  readonly #path = Object(process.config.variables).node_use_node_snapshot
    ? undefined
    : tryOrUndefined(() => toCachePath(process.execPath, ['snapshot', AGENT_NODE_OPTIONS, process.versions]));

  /** Returns its path, once there is one that works. */
  find(): string | undefined {
    return this.#readSize() ? this.#path : undefined;
  }

  buildIfMissing(): void {
    const path = this.#path;
    if (!path || this.#hasBuilt || this.#readSize() !== undefined) return;
    this.#hasBuilt = true;
    this.pending = build(path).catch(() => {});
  }

  /** For when a sandbox has failed to start. */
  removeIfDamaged(): void {
    const path = this.find();
    if (!path || this.#hasChecked) return;
    this.#hasChecked = true;
    this.pending = tryOut(path).catch(() => tryOrUndefined(() => rmSync(path)));
  }

  #readSize(): number | undefined {
    return tryOrUndefined(() => statSync(this.#path ?? '').size);
  }
}
