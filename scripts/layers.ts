/** The import rules that `npm run layers` enforces. Paths are relative to the repository, with forward slashes. */
import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { init, parse } from 'es-module-lexer';

/** The layers of `src/`. Each may import from itself and from those before it. `*` is the files at the top. */
const LAYERS = [
  ['*'],
  ['policy'],
  ['skill'],
  ['broker'],
  ['shell'],
  ['packages'],
  ['backends'],
  ['store'],
  ['catalog', 'changes'],
  ['approvals'],
  ['runtime'],
  ['review', 'quality', 'fleet'],
  ['operations'],
  ['install'],
  ['agent'],
  ['mcp'],
  ['server', 'library'],
  ['cli', 'index.ts'],
];
const PROTOCOL = /^src\/(backends\/\w+|packages)\/protocol\.ts$/;
/** Code that must behave the same on both sides of a sandbox. */
const SHARED =
  /^src\/(concurrency|javascript-tokens|json|json-writer|koffi|sandbox-paths|units|backends\/(discarded-files|kernel|seccomp|isolate\/(descriptor-passing|frames)|process\/(file-frames|join-pipes|layout|multiplexer|overlay-layout|process-usage)))\.ts$/;
/** Pure code that reads what a command asks for: the host prepares those packages, and the sandbox checks them. */
const PACKAGE_SYNTAX = /^src\/packages\/(manager-(command|options)|declarations\/(npm-specs|python-syntax))\.ts$/;
/**
 * The isolate's library mirrors Node's modules, which need each other: a `Blob` has a stream, and a stream's error is a
 * `DOMException`. They load each other on first use, and `typeof import()` only types that call, so it makes no cycle.
 */
const LAZY_LIB = { dir: 'sandboxes/isolate/guest/lib/', typeQuery: /typeof import\('[^']+'\)/g };
const LABELS = 'src/review/formats/capability-labels.ts';
const POLICY_LOADER = 'src/policy/load.ts';
/** The modules that `src/policy` may import. It is an allowlist, so that each new dependency gets checked for I/O. */
const PURE_MODULES = /^(node:(path|url|util)|fastest-levenshtein|ipaddr\.js|minimatch|yaml|zod)(\/|$)/;

interface Edge {
  from: string;
  /** A path in the repository, or the name of a package or of one of Node's modules. */
  to: string;
  local: boolean;
  typeOnly: boolean;
}

function folderOf(path: string): string {
  const [, part = '', ...below] = path.split('/');
  return below.length > 0 || part === 'index.ts' ? part : '*';
}

const rankOf = (path: string): number => LAYERS.findIndex((parts) => parts.includes(folderOf(path)));

/** Returns the rule that an import breaks, if any. */
function findBrokenRule({ from, to, local, typeOnly }: Edge): string | undefined {
  if (from.startsWith('console/')) {
    const isHostCode = local && !to.startsWith('console/') && !SHARED.test(to) && to !== LABELS && !typeOnly;
    return isHostCode ? 'console/ may take from the host only types, labels and the JSON code' : undefined;
  }
  if (from.startsWith('sandboxes/')) {
    const isShared = SHARED.test(to) || (from.startsWith('sandboxes/process/managers/') && PACKAGE_SYNTAX.test(to));
    if (local && !to.startsWith('sandboxes/') && !isShared && !(PROTOCOL.test(to) && typeOnly)) {
      return "sandboxes/ may take from the host only the types in a backend's protocol.ts, and the JSON code";
    }
    const inIsolate = !from.includes('/worker/');
    return inIsolate && to.includes('/worker/') && !typeOnly
      ? 'guest code may take only types from the worker'
      : undefined;
  }
  if (!local) {
    const mustBePure = from.startsWith('src/policy/') && from !== POLICY_LOADER && !typeOnly;
    return mustBePure && !PURE_MODULES.test(to) ? `policy/ does no I/O outside ${POLICY_LOADER}` : undefined;
  }
  if (to === 'package.json') return undefined;
  if (!to.startsWith('src/')) return 'src/ may import no code from outside itself';
  const allowed = folderOf(to) === folderOf(from) || rankOf(to) < rankOf(from);
  return allowed ? undefined : `the order of layers is ${LAYERS.map((parts) => parts.join(', ')).join(' < ')}`;
}

export function parseImports(from: string, source: string): Edge[] {
  const imports = parse(source, from)[0].map((entry) => ({
    name: entry.specifier,
    typeOnly: entry.type === 'dynamic' ? entry.probablyTypeOnly : entry.typeOnly,
  }));
  // A module that is loaded lazily, without `import`, is still a dependency.
  const calls = [...source.matchAll(/\b(?:require|getBuiltinModule)\('([^']+)'\)/g)];
  return [...imports, ...calls.map(([, name]) => ({ name, typeOnly: false }))].flatMap(({ name, typeOnly }) => {
    if (!name) return [];
    const local = name.startsWith('.');
    const external = isBuiltin(name) ? name.replace(/^(node:)?/, 'node:') : name;
    return { from, to: local ? posix.join(posix.dirname(from), name) : external, local, typeOnly };
  });
}

/** One line for each import of a file that breaks a rule. */
export function violations(file: string, source: string): string[] {
  if (file.startsWith('src/') && rankOf(file) < 0) return [`${file}: its folder has no place in scripts/layers.ts`];
  return parseImports(file, source).flatMap((edge) => {
    const reason = findBrokenRule(edge);
    return reason ? `${file} imports ${edge.to}: ${reason}` : [];
  });
}

/** One line for each import cycle among `sources` (path to text). Type-only and dynamic imports count too. */
export function findCycles(sources: Map<string, string>): string[] {
  const cycles: string[] = [];
  const visited = new Set<string>();
  const visit = (file: string, ancestors: string[]): void => {
    if (ancestors.includes(file)) {
      cycles.push(`import cycle: ${[...ancestors.slice(ancestors.indexOf(file)), file].join(' -> ')}`);
    } else if (!visited.has(file)) {
      visited.add(file);
      const source = sources.get(file) ?? '';
      const counted = file.startsWith(LAZY_LIB.dir) ? source.replaceAll(LAZY_LIB.typeQuery, 'never') : source;
      const imported = new Set(parseImports(file, counted).map(({ to }) => to));
      for (const next of imported) visit(next, [...ancestors, file]);
    }
  };
  for (const file of sources.keys()) visit(file, []);
  return cycles;
}

await init();
