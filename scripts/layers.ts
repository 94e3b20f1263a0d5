/** Which file may import which. Paths are relative to the repository, with forward slashes. */
import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { init, parse } from 'es-module-lexer';

/** The layers of `src/`. Each may import from itself and from those before it. `*` is the files at the top. */
const LAYERS = [
  ['*'],
  ['policy'],
  ['skill'],
  ['broker'],
  ['backends'],
  ['store'],
  ['catalog', 'changes'],
  ['runtime'],
  ['review', 'quality', 'fleet'],
  ['operations'],
  ['agent'],
  ['mcp'],
  ['server'],
  ['cli', 'index.ts'],
];
const PROTOCOL = /^src\/backends\/\w+\/protocol\.ts$/;
/** Pure code that must behave the same on both sides of a sandbox. */
const SHARED = /^src\/json(-writer)?\.ts$/;
const POLICY_LOADER = 'src/policy/load.ts';
/** A list of what is known to do no I/O, so that a new dependency has to be looked at. */
const PURE = /^(node:(path|url|util)|fastest-levenshtein|ipaddr\.js|minimatch|yaml|zod)(\/|$)/;

interface Edge {
  from: string;
  /** A path in the repository, or the name of a package or of one of Node's modules. */
  to: string;
  local: boolean;
  typeOnly: boolean;
}

function partOf(path: string): string {
  const [, part = '', ...below] = path.split('/');
  return below.length > 0 || part === 'index.ts' ? part : '*';
}

const rankOf = (path: string): number => LAYERS.findIndex((parts) => parts.includes(partOf(path)));

function objection({ from, to, local, typeOnly }: Edge): string | undefined {
  if (from.startsWith('sandboxes/')) {
    if (local && !to.startsWith('sandboxes/') && !SHARED.test(to) && !(PROTOCOL.test(to) && typeOnly)) {
      return "sandboxes/ may take from the host only the types in a backend's protocol.ts, and the JSON code";
    }
    const inIsolate = !from.includes('/worker/');
    return inIsolate && to.includes('/worker/') && !typeOnly
      ? 'guest code may take only types from the worker'
      : undefined;
  }
  if (!local) {
    const mustBePure = from.startsWith('src/policy/') && from !== POLICY_LOADER && !typeOnly;
    return mustBePure && !PURE.test(to) ? `policy/ does no I/O outside ${POLICY_LOADER}` : undefined;
  }
  if (to === 'package.json') return undefined;
  if (!to.startsWith('src/')) return 'src/ may import no code from outside itself';
  const allowed = partOf(to) === partOf(from) || rankOf(to) < rankOf(from);
  return allowed ? undefined : `the order of layers is ${LAYERS.map((parts) => parts.join(', ')).join(' < ')}`;
}

function edgesOf(from: string, source: string): Edge[] {
  const imports = parse(source, from)[0].map((entry) => ({
    name: entry.specifier,
    typeOnly: entry.type === 'dynamic' ? entry.probablyTypeOnly : entry.typeOnly,
  }));
  // Loading on need without `import` is still an import.
  const calls = [...source.matchAll(/\b(?:require|getBuiltinModule)\('([^']+)'\)/g)];
  return [...imports, ...calls.map(([, name]) => ({ name, typeOnly: false }))].flatMap(({ name, typeOnly }) => {
    if (!name) return [];
    const local = name.startsWith('.');
    const external = isBuiltin(name) ? name.replace(/^(node:)?/, 'node:') : name;
    return { from, to: local ? posix.join(posix.dirname(from), name) : external, local, typeOnly };
  });
}

/** One line for each import of a file in `src/` or `sandboxes/` that breaks a rule. */
export function violations(file: string, source: string): string[] {
  if (file.startsWith('src/') && rankOf(file) < 0) return [`${file}: its folder has no place in scripts/layers.ts`];
  return edgesOf(file, source).flatMap((edge) => {
    const reason = objection(edge);
    return reason ? `${file} imports ${edge.to}: ${reason}` : [];
  });
}

await init();
