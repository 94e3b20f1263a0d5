/** An output folder as it would be once a list of changes is applied. */
import { posix } from 'node:path';
import { parentOf } from '../broker/files/entries.ts';
import { MAX_LINK_HOPS } from '../broker/files/tree.ts';
import type { Change } from './change-set.ts';
import type { HostFolder, Kind } from './host-folder.ts';

export class FolderPreview {
  readonly host: HostFolder;
  readonly #changes: Map<string, Change>;

  constructor(host: HostFolder, changes: Change[]) {
    this.host = host;
    this.#changes = new Map(changes.map((change) => [change.path, change]));
  }

  kindOf(path: string): Kind | undefined {
    return this.#changes.has(path) ? this.#changes.get(path)?.after?.kind : this.host.kindOf(path);
  }

  /** The path that a link leads to, through any other links. Undefined if it leaves the folder on the way. */
  resolve(link: string): string | undefined {
    const pending = [posix.basename(link)];
    let [at, hops] = [parentOf(link), 0];
    for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
      if (name === '' || name === '.') continue;
      if (name === '..' && at === '') return undefined;
      const next = name === '..' ? parentOf(at) : at ? `${at}/${name}` : name;
      if (this.kindOf(next) !== 'link') at = next;
      else {
        const after = this.#changes.get(next)?.after;
        const target = after?.kind === 'link' ? after.target : this.host.targetOf(next);
        if (posix.isAbsolute(target)) return undefined;
        // A loop leads nowhere.
        if (++hops > MAX_LINK_HOPS) return link;
        pending.unshift(...target.split('/'));
      }
    }
    return at;
  }

  /** A `..` after a name is never safe: a later call could turn that name into a link, and so move the target. */
  leadsOutside({ path, after }: Change): boolean {
    if (after?.kind !== 'link') return false;
    const afterLeadingDots = after.target.replace(/^(\.{1,2}(\/+|$))*/, '');
    return afterLeadingDots.split('/').includes('..') || this.resolve(path) === undefined;
  }
}
