/** Respells the arguments and input strings that reach the workspace through a symbolic link on the host, or through `~`. */
import type { Invocation } from '../backends/backend.ts';
import { findAlias, type PathAlias } from '../broker/workspace/aliases.ts';

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

function respellArgument(arg: string, aliases: PathAlias[]): string {
  const [prefix = ''] = /^([\w-]+=)?@?/.exec(arg) ?? [];
  const [spelling, realPath] = findAlias(aliases, arg.slice(prefix.length)) ?? [];
  return spelling ? prefix + realPath + arg.slice(prefix.length + spelling.length) : arg;
}

/** Edits the JSON as text, so that all else in it keeps its bytes. */
function respellInput(input: Buffer, aliases: PathAlias[]): Buffer {
  const realPaths = new Map(aliases.map(([spelling, realPath]) => [inJson(spelling), inJson(realPath)]));
  const spellings = [...realPaths.keys()].filter((spelling) => input.includes(spelling));
  if (spellings.length === 0) return input;
  const atStartOfString = new RegExp(
    String.raw`(?<=(?<!\\)")(?:${spellings.map(RegExp.escape).join('|')})(?=[/"])`,
    'g',
  );
  return Buffer.from(String(input).replace(atStartOfString, (spelling) => realPaths.get(spelling) ?? spelling));
}

/** A command's own words are respelled later, with its other paths. */
export function respellAliases(invocation: Invocation, aliases: PathAlias[] = []): Invocation {
  if (aliases.length === 0) return invocation;
  const input = invocation.input && respellInput(invocation.input, aliases);
  const stdin = input && invocation.stdin === invocation.input ? input : invocation.stdin;
  return { ...invocation, input, stdin, args: invocation.args.map((arg) => respellArgument(arg, aliases)) };
}
