/** What the server has at a path, kept fresh while someone can see it. */
import { useEffect, useState } from 'preact/hooks';
import { type ApiError, parseResponse, request, toApiError } from './api.ts';
import { createSignal, useSignal } from './signal.ts';

export const POLL_INTERVAL_MS = { fast: 2000, slow: 10_000, never: 0 };

export const paused = createSignal(false);
/** Counts this page's changes to the server. After one, all that is polled is read again at once. */
const mutationCount = createSignal(0);

export interface Resource<T> {
  /** It stays when a later reading fails. */
  data?: T;
  failure?: ApiError;
  reload(): void;
}

type FetchState<T> = Omit<Resource<T>, 'reload'> & { path?: string; text?: string };

export function useResource<T>(path: string | undefined, intervalMs = POLL_INTERVAL_MS.fast): Resource<T> {
  const [reading, setReading] = useState<FetchState<T>>({});
  const [round, setRound] = useState(0);
  const changed = useSignal(mutationCount);

  useEffect(() => {
    if (path === undefined) return;
    const stop = new AbortController();
    let isReading = false;
    async function read(path: string) {
      isReading = true;
      try {
        const text = await request(path, { signal: stop.signal });
        const data = parseResponse<T>(text);
        if (!stop.signal.aborted)
          setReading((last) =>
            last.path === path && last.text === text && !last.failure ? last : { path, text, data },
          );
      } catch (thrown) {
        if (!stop.signal.aborted)
          setReading((last) => ({ ...(last.path === path && last), path, failure: toApiError(thrown) }));
      }
      isReading = false;
    }
    const poll = () => intervalMs > 0 && !isReading && !document.hidden && !paused.get() && read(path);
    const timer = intervalMs > 0 ? setInterval(poll, intervalMs) : undefined;
    document.addEventListener('visibilitychange', poll, { signal: stop.signal });
    read(path);
    return () => {
      stop.abort();
      clearInterval(timer);
    };
  }, [path, intervalMs, round, intervalMs > 0 && changed]);

  // What was read at another path is never shown, even for a moment: it could be taken for this one's.
  const { data, failure }: FetchState<T> = reading.path === path ? reading : {};
  return { data, failure, reload: () => setRound(round + 1) };
}

/** A change to the server, of which one at a time is under way. */
export function useMutation() {
  const [state, setState] = useState<{ isBusy?: boolean; failure?: ApiError }>({});
  async function send(...asked: Parameters<typeof request>): Promise<boolean> {
    if (state.isBusy) return false;
    setState({ isBusy: true });
    const failure = await request(...asked).then(() => undefined, toApiError);
    setState({ failure });
    mutationCount.set(mutationCount.get() + 1);
    return !failure;
  }
  return { ...state, send };
}
