/**
 * What well-known packages import at their top, and need for one feature only. Such an import gets a stand-in, which
 * fails by name when it is used, and the scan sends a skill to a container only where it sees that feature.
 *
 * A package that is not listed gets no stand-in: it may need what it imports, or have a way around a failed import.
 * A skill can give any folder one of these names, and gains by it only an error that comes later.
 */

export interface ImportStubs {
  /** Node's modules, without `node:`, packages, and single exports such as `process.binding`. */
  names: string[];
  feature?: {
    name: string;
    /** Whether the code that uses the package asks for the feature at this token. */
    isAt(tokens: string[], at: number): boolean;
  };
}

/** No real argument has more tokens, and the bound keeps the search linear. */
const MAX_ARGUMENT_TOKENS = 200;

/** The first token of the second argument, where `open` is the index of a call's bracket. */
function secondArgument(tokens: string[], open: number): string | undefined {
  let depth = 0;
  for (const [index, token] of tokens.slice(open, open + MAX_ARGUMENT_TOKENS).entries()) {
    if (/^[([{]$/.test(token)) depth++;
    else if (/^[)\]}]$/.test(token) && --depth === 0) break;
    else if (token === ',' && depth === 1) return tokens[open + index + 1];
  }
  return undefined;
}

/** `.command(name, description)` runs a file. With options or nothing after the name, it calls a function. */
const isExecutableSubcommand = (tokens: string[], at: number) =>
  tokens[at] === 'command' &&
  tokens[at - 1] === '.' &&
  tokens[at + 1] === '(' &&
  !['{', ')', undefined].includes(secondArgument(tokens, at + 1));

const isSocketOption = (tokens: string[], at: number) =>
  (tokens[at] === 'proxy' || tokens[at] === 'httpVersion') &&
  (tokens[at + 1] === ':' || tokens[at + 1] === '='
    ? tokens[at + 2] !== 'false' && tokens[at + 2] !== '1'
    : /^[{,][,}]$/.test(`${tokens[at - 1]}${tokens[at + 1]}`));

export const STUBS_BY_PACKAGE = new Map<string, ImportStubs>(
  Object.entries({
    axios: {
      names: ['http2', 'https-proxy-agent'],
      feature: { name: 'a proxy or HTTP/2 with axios', isAt: isSocketOption },
    },
    cheerio: {
      names: ['undici'],
      feature: { name: "cheerio's fromURL", isAt: (tokens, at) => tokens[at] === 'fromURL' },
    },
    commander: {
      names: ['child_process'],
      feature: { name: "commander's executable subcommands", isAt: isExecutableSubcommand },
    },
    // Part of node-fetch. It needs a MessageChannel only where there is no global DOMException.
    'node-domexception': { names: ['worker_threads'] },
    // Part of cheerio. It tries this for one constant, and goes on without.
    'safer-buffer': { names: ['process.binding'] },
  } satisfies Record<string, ImportStubs>),
);

export const STUBBED_NAMES = [...STUBS_BY_PACKAGE.values()].flatMap(({ names }) => names);

/** The name of the package that a file is part of. The skill's own files have none. */
export const packageNameOf = (path: string): string | undefined =>
  /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//s.exec(path)?.[1];

/** The entry that lets the file `from` do without `specifier`. */
export function findImportStubs(specifier: string, from: string): ImportStubs | undefined {
  const entry = STUBS_BY_PACKAGE.get(packageNameOf(from) ?? '');
  return entry?.names.includes(specifier.replace(/^node:/, '')) ? entry : undefined;
}
