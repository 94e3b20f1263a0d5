/** The agent's view of a workspace that is an overlay. Its changes are in the upper layer, so the project is never walked. */
import type { Stats } from 'node:fs';
import { Kernel } from '../../../../src/backends/kernel.ts';
import * as layout from '../../../../src/backends/process/overlay-layout.ts';
import { listIfAllowed } from './byte-paths.ts';
import { Interceptor } from './intercept.ts';

export class Overlay {
  readonly interceptor: Interceptor;
  readonly #kernel = new Kernel(layout.KOFFI_DIR);
  readonly #upperDirs: Map<string, string>;

  /** Create it before the skill's process, which must inherit the interceptor's filter. */
  constructor(roots: string[], maxFiles: number) {
    const toUpperDir = (index: number) => `${layout.OVERLAY_DIR}/${layout.nameOverlayDirs(index).upper}`;
    this.#upperDirs = new Map(roots.map((root, index) => [root, toUpperDir(index)]));
    this.interceptor = new Interceptor(this.#kernel, this.#upperDirs, () => maxFiles - this.countWritten());
  }

  /** Counts the entries of the upper layers, apart from whiteouts. */
  countWritten(): number {
    let count = 0;
    const dirs = [...this.#upperDirs.values()];
    for (const dir of dirs) {
      for (const entry of listIfAllowed(dir)) {
        if (entry.isDirectory()) dirs.push(`${dir}/${entry.name}`);
        if (!entry.isCharacterDevice()) count++;
      }
    }
    return count;
  }

  /** Returns where the upper layer has, or would have, a path of the workspace. */
  findUpperPath(path: string): string | undefined {
    for (const [root, upperDir] of this.#upperDirs)
      if (`${path}/`.startsWith(`${root}/`)) return upperDir + path.slice(root.length);
    return undefined;
  }

  /** Whether the upper layer's entry hides all that the project has at its path, as a whiteout or an opaque folder does. */
  hidesProjectAt(path: string, stats: Stats): boolean {
    const upperPath = this.findUpperPath(path);
    if (!upperPath || !stats.isDirectory()) return stats.isCharacterDevice();
    const value = Buffer.alloc(1);
    return this.#kernel.call('lgetxattr', upperPath, 'user.overlay.opaque', value, 1) === 1 && String(value) === 'y';
  }
}
