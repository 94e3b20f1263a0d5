/** A view of an output folder as it would be after a list of changes, for checking where links would lead. */
import { posix } from 'node:path';
import { parentOf } from '../broker/files/fs-entry.ts';
import { MAX_LINK_HOPS } from '../paths.ts';
import type { Change } from './change-set.ts';
import type { HostDir, PathKind } from './host-dir.ts';

export class DirPreview {
  readonly host: HostDir;
  readonly #changes: Map<string, Change>;

  constructor(host: HostDir, changes: Change[]) {
    this.host = host;
    this.#changes = new Map(changes.map((change) => [change.path, change]));
  }

  kindOf(path: string): PathKind | undefined {
    return this.#changes.has(path) ? this.#changes.get(path)?.after?.kind : this.host.kindOf(path);
  }

  /** Returns the path that a link finally leads to, or undefined if it leaves its root on the way. */
  resolve(link: string): string | undefined {
    const pending = [posix.basename(link)];
    let [current, hops] = [parentOf(link), 0];
    for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
      if (name === '' || name === '.') continue;
      if (name === '..' && current === this.host.rootOf(link)) return undefined;
      const next = name === '..' ? parentOf(current) : current ? `${current}/${name}` : name;
      if (this.kindOf(next) !== 'link') current = next;
      else {
        const after = this.#changes.get(next)?.after;
        const target = after?.kind === 'link' ? after.target : this.host.readLink(next);
        if (posix.isAbsolute(target)) return undefined;
        // A loop leads nowhere.
        if (++hops > MAX_LINK_HOPS) return link;
        pending.unshift(...target.split('/'));
      }
    }
    return current;
  }

  /** A target such as `a/../b` is never safe, because a later call could turn `a` into a link. */
  leadsOutside({ path, after }: Change): boolean {
    if (after?.kind !== 'link') return false;
    const afterLeadingDots = after.target.replace(/^(\.{1,2}(\/+|$))*/, '');
    return afterLeadingDots.split('/').includes('..') || this.resolve(path) === undefined;
  }
}
