/** The names of the backends, as policies, flags and envelopes spell them. The backends are in `backends/`. */

/** The backends that a policy or a caller can ask for. */
export const SELECTABLE_BACKENDS = ['isolate', 'container', 'native'] as const;
export const BACKEND_SETTINGS = ['auto', ...SELECTABLE_BACKENDS] as const;

export type SandboxBackendName = (typeof SELECTABLE_BACKENDS)[number];
export type BackendSetting = (typeof BACKEND_SETTINGS)[number];
/** `host` runs only the functions that the embedding program has registered, and has no sandbox. */
export type BackendName = SandboxBackendName | 'host';

export const isSandboxed = (name: BackendName): name is SandboxBackendName => name !== 'host';
