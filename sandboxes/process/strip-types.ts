/**
 * Removes TypeScript's types. It is a separate bundle, so that only a TypeScript skill waits for the parser to load.
 */
import { transform } from 'sucrase';

export const stripTypes = (source: string): string =>
  transform(source, { transforms: ['typescript'], disableESTransforms: true }).code;
