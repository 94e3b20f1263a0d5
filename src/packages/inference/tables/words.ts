/** Lets a table list its names compactly. */

export const toSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

/** Reads entries of the form `key=a,b`. */
export const toMap = (entries: string): ReadonlyMap<string, string[]> =>
  new Map(
    Array.from(toSet(entries), (entry) => {
      const [key = '', values = ''] = entry.split('=');
      return [key, values.split(',')];
    }),
  );
