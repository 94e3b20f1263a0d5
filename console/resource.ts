/** What the server has at a path, kept fresh while someone can see it. */
import { useEffect, useState } from 'preact/hooks';
import { type Failure, parse, request, toFailure } from './api.ts';
import { signal, useSignal } from './signal.ts';

export const EVERY = { moment: 2000, while: 10_000, never: 0 };

export const paused = signal(false);
/** Counts this page's changes to the server. After one, all that is polled is read again at once. */
const changes = signal(0);

export interface Resource<T> {
  /** It stays when a later reading fails. */
  data?: T;
  failure?: Failure;
  reload(): void;
}

type Reading<T> = Omit<Resource<T>, 'reload'> & { path?: string; text?: string };

export function useResource<T>(path: string | undefined, every = EVERY.moment): Resource<T> {
  const [reading, setReading] = useState<Reading<T>>({});
  const [round, setRound] = useState(0);
  const changed = useSignal(changes);

  useEffect(() => {
    if (path === undefined) return;
    const stop = new AbortController();
    let isReading = false;
    async function read(path: string) {
      isReading = true;
      try {
        const text = await request(path, { signal: stop.signal });
        const data = parse<T>(text);
        if (!stop.signal.aborted)
          setReading((last) =>
            last.path === path && last.text === text && !last.failure ? last : { path, text, data },
          );
      } catch (thrown) {
        if (!stop.signal.aborted)
          setReading((last) => ({ ...(last.path === path && last), path, failure: toFailure(thrown) }));
      }
      isReading = false;
    }
    const poll = () => every > 0 && !isReading && !document.hidden && !paused.get() && read(path);
    const timer = every > 0 ? setInterval(poll, every) : undefined;
    document.addEventListener('visibilitychange', poll, { signal: stop.signal });
    read(path);
    return () => {
      stop.abort();
      clearInterval(timer);
    };
  }, [path, every, round, every > 0 && changed]);

  // What was read at another path is never shown, even for a moment: it could be taken for this one's.
  const { data, failure }: Reading<T> = reading.path === path ? reading : {};
  return { data, failure, reload: () => setRound(round + 1) };
}

/** A change to the server, of which one at a time is under way. */
export function useChange() {
  const [state, setState] = useState<{ isBusy?: boolean; failure?: Failure }>({});
  async function send(...asked: Parameters<typeof request>): Promise<boolean> {
    if (state.isBusy) return false;
    setState({ isBusy: true });
    const failure = await request(...asked).then(() => undefined, toFailure);
    setState({ failure });
    changes.set(changes.get() + 1);
    return !failure;
  }
  return { ...state, send };
}
