/** The backends that this process's calls have run on. */
export const usedBackends = new Set<string>();
