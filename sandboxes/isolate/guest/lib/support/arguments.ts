import { codedError } from './errors.ts';

/** An argument that is left out is an error, where one that is `undefined` becomes text. */
export function requireArguments<Arguments extends unknown[]>(args: Arguments, ...names: string[]): Arguments {
  if (args.length >= names.length) return args;
  const list = `${names.map((name) => `"${name}"`).join(' and ')} argument${names.length > 1 ? 's' : ''}`;
  throw codedError(TypeError, 'ERR_MISSING_ARGS', `The ${list} must be specified`);
}
