/**
 * Gives the agent the launcher's start-up snapshot, if this Node has none built in, as conda-forge's does not. That halves
 * the agent's start. The snapshot is of an empty script, so it holds nothing of the host or of a call.
 */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { PACKAGE_ROOT, requireFromBin } from '../../../../paths.ts';

interface Launcher {
  locateSnapshot(node: string): { path: string; state: 'missing' | 'usable' | 'unusable' } | undefined;
}

const BUILDER = join(PACKAGE_ROOT, 'bin/snapshot.js');

function locate() {
  if (Object(process.config.variables).node_use_node_snapshot) return undefined;
  return requireFromBin<Launcher>('snapshot.js').locateSnapshot(process.execPath);
}

export class NodeSnapshot {
  /** Never rejects. */
  building: Promise<unknown> | undefined;

  /** Returns its path. If it is missing, it is built in the background for later sandboxes. */
  find(): string | undefined {
    const { path, state } = locate() ?? {};
    if (state === 'missing') this.building ??= new Promise((resolve) => execFile(process.execPath, [BUILDER], resolve));
    return state === 'usable' ? path : undefined;
  }
}
