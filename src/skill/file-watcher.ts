/**
 * Asks Linux's inotify whether any of many files may have changed. The kernel queues an event before the write returns,
 * and the queue is read on demand, so the answer is never late. `fs.watch` cannot promise that: it delivers events on a
 * later turn of the event loop, and does not report that its queue has overflowed.
 */
import { readFileSync, statfsSync } from 'node:fs';
import { tryOrUndefined } from '../errors.ts';
import { loadKoffi } from '../koffi.ts';

const [IN_NONBLOCK, IN_CLOEXEC, IN_DONT_FOLLOW] = [0x800, 0x8_0000, 0x200_0000];
/** Every event but those of opening and reading. */
const CHANGE_EVENTS = 0xfce;
/** ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs. On a network or FUSE file system, files change without an event. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630];

function loadInotify() {
  const libc = loadKoffi().load(null);
  const readLimit = (name: string) => Number(readFileSync(`/proc/sys/fs/inotify/max_user_${name}`, 'utf8'));
  return {
    init: libc.func('inotify_init1', 'int', ['int']),
    addWatch: libc.func('inotify_add_watch', 'int', ['int', 'str', 'uint32_t']),
    read: libc.func('read', 'long', ['int', 'void *', 'size_t']),
    close: libc.func('close', 'int', ['int']),
    events: Buffer.alloc(65_536),
    /** The kernel's limits are shared with the user's other programs, such as editors. */
    remaining: { instances: readLimit('instances') / 4, watches: readLimit('watches') / 2 },
  };
}

type Inotify = ReturnType<typeof loadInotify>;
let loaded: { inotify: Inotify | undefined } | undefined;

export class FileWatcher {
  readonly #inotify: Inotify;
  readonly #descriptor: number;
  readonly #isLocalByDevice = new Map<number, boolean>();
  #watches = 0;

  private constructor(inotify: Inotify, descriptor: number) {
    this.#inotify = inotify;
    this.#descriptor = descriptor;
    inotify.remaining.instances--;
  }

  /** Returns undefined where there is no inotify, or too many watchers are open. */
  static open(): FileWatcher | undefined {
    loaded ??= { inotify: tryOrUndefined(loadInotify) };
    const { inotify } = loaded;
    if (!inotify || inotify.remaining.instances < 1) return undefined;
    const descriptor = inotify.init(IN_NONBLOCK | IN_CLOEXEC);
    return descriptor < 0 ? undefined : new FileWatcher(inotify, descriptor);
  }

  /** Returns whether the path is now watched. A folder's watch is not enough: it misses writes through hard links. */
  add(path: string, device: number): boolean {
    const { addWatch, remaining } = this.#inotify;
    if (!this.#isLocalByDevice.has(device))
      this.#isLocalByDevice.set(device, LOCAL_FILE_SYSTEMS.includes(tryOrUndefined(() => statfsSync(path).type) ?? 0));
    if (!this.#isLocalByDevice.get(device) || remaining.watches < 1) return false;
    if (addWatch(this.#descriptor, path, CHANGE_EVENTS | IN_DONT_FOLLOW) < 0) return false;
    remaining.watches--;
    this.#watches++;
    return true;
  }

  /** Returns whether any event was waiting. An overflow of the queue is an event too. */
  takeEvents(): boolean {
    const { read, events } = this.#inotify;
    return read(this.#descriptor, events, events.length) > 0;
  }

  /** Call it once. The kernel takes a while to remove the watches, so that happens on another thread. */
  close(): Promise<void> {
    const { close, remaining } = this.#inotify;
    remaining.instances++;
    remaining.watches += this.#watches;
    return new Promise((resolve) => close.async(this.#descriptor, () => resolve()));
  }
}
