/** Which package registries the operator uses. The host's own npm and pip are asked, so no host is named here. */
export { readNpmRegistries } from './registries/npm.ts';
export { readPipRegistries } from './registries/pip.ts';
export type { Registry, RegistryConfig } from './registries/registry.ts';
