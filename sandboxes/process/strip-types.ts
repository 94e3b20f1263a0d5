/** Removes TypeScript's types. It is a separate bundle, so that only TypeScript skills load the parser. */
import { transform } from 'sucrase';

export const stripTypes = (source: string): string =>
  transform(source, { transforms: ['typescript'], disableESTransforms: true }).code;
