/**
 * Lists the modules that some popular packages import unconditionally, but need for only one feature. The isolate gives
 * such an import a stub that throws `ERR_NOT_PROVIDED` when it is used, and the import scan routes a skill to a
 * process backend only if it uses that feature. Without this table, these packages would always need one.
 *
 * An unlisted package gets no stub, because it may need the module, or may have a fallback for a failed import. A skill
 * can give any directory one of these names, but that only postpones an error.
 */

export interface ImportStubs {
  /** The names to stub: Node's modules without `node:`, packages, and single exports such as `process.binding`. */
  names: string[];
  feature?: {
    name: string;
    /** Whether the token at `i`, in code that uses the package, asks for the feature. */
    matches(tokens: string[], i: number): boolean;
  };
}

/** Keeps the search linear. No real argument is longer. */
const MAX_ARGUMENT_TOKENS = 200;

/** Returns the first token of a call's second argument. `open` is the index of its opening parenthesis. */
function secondArgument(tokens: string[], open: number): string | undefined {
  let depth = 0;
  for (const [index, token] of tokens.slice(open, open + MAX_ARGUMENT_TOKENS).entries()) {
    if (/^[([{]$/.test(token)) depth++;
    else if (/^[)\]}]$/.test(token) && --depth === 0) break;
    else if (token === ',' && depth === 1) return tokens[open + index + 1];
  }
  return undefined;
}

/** `.command(name, description)` runs an executable. With options or nothing after the name, it calls a function. */
const isExecutableSubcommand = (tokens: string[], i: number) =>
  tokens[i] === 'command' &&
  tokens[i - 1] === '.' &&
  tokens[i + 1] === '(' &&
  !['{', ')', undefined].includes(secondArgument(tokens, i + 1));

const isSocketOption = (tokens: string[], i: number) =>
  (tokens[i] === 'proxy' || tokens[i] === 'httpVersion') &&
  (tokens[i + 1] === ':' || tokens[i + 1] === '='
    ? tokens[i + 2] !== 'false' && tokens[i + 2] !== '1'
    : /^[{,][,}]$/.test(`${tokens[i - 1]}${tokens[i + 1]}`));

export const STUBS_BY_PACKAGE = new Map<string, ImportStubs>(
  Object.entries({
    axios: {
      names: ['http2', 'https-proxy-agent'],
      feature: { name: 'a proxy or HTTP/2 with axios', matches: isSocketOption },
    },
    cheerio: {
      names: ['undici'],
      feature: { name: "cheerio's fromURL", matches: (tokens, i) => tokens[i] === 'fromURL' },
    },
    commander: {
      names: ['child_process'],
      feature: { name: "commander's executable subcommands", matches: isExecutableSubcommand },
    },
    // A dependency of node-fetch. It needs a MessageChannel only if there is no global DOMException.
    'node-domexception': { names: ['worker_threads'] },
    // A dependency of cheerio. It tries to read one constant, and has a fallback.
    'safer-buffer': { names: ['process.binding'] },
  } satisfies Record<string, ImportStubs>),
);

export const STUBBED_NAMES = [...STUBS_BY_PACKAGE.values()].flatMap(({ names }) => names);

/** Returns the name of the package that contains a file, or undefined for the skill's own files. */
export const packageNameOf = (path: string): string | undefined =>
  /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//s.exec(path)?.[1];

/** Returns the table entry that stubs `specifier` for the file `from`, if there is one. */
export function findImportStubs(specifier: string, from: string): ImportStubs | undefined {
  const entry = STUBS_BY_PACKAGE.get(packageNameOf(from) ?? '');
  return entry?.names.includes(specifier.replace(/^node:/, '')) ? entry : undefined;
}
