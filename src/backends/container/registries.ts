/** Which package registries the operator uses. The host's own npm and pip are asked, so no host is named here. */
export { npmRegistries } from './registries/npm.ts';
export { pipRegistries } from './registries/pip.ts';
export type { Registries, Registry } from './registries/registry.ts';
