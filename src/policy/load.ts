/** Loads a policy, with the presets and files that it extends. This is the only file in `policy/` that does I/O. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { Minimatch } from 'minimatch';
import { isMap, isNode, isPair, isScalar, LineCounter, type Pair, visit } from 'yaml';
import { describeCause, getErrorMessage, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { PACKAGE_ROOT } from '../paths.ts';
import { formatSize } from '../units.ts';
import { describeYamlError, keepExactNumbers, parseYaml, toBoundedValue } from '../yaml.ts';
import {
  EMPTY_POLICY,
  type FileContext,
  findConflicts,
  mergePolicyFile,
  type Policy,
  type SourcePattern,
} from './policy.ts';
import { formatKeyPath, type KeyPath, type PolicyProblem, validatePolicyFile } from './validation.ts';

export const PRESETS = ['strict', 'standard', 'interactive', 'permissive'];
const MAX_REPORTED_PROBLEMS = 50;
const presetPath = (name: string) => join(PACKAGE_ROOT, 'policies', `${name}.yaml`);

interface PolicyDocument {
  /** The name that the operator used, for messages. */
  label: string;
  /** The real path. Absent for a policy that was passed as an object. */
  path?: string;
  dir: string;
  data: unknown;
  findLine(path: KeyPath): number | undefined;
}

function invalidPolicyError(lines: string[], details = {}): SandboxError {
  const hint = 'Correct the policy. `sandbox policy check FILE` tests one without running anything.';
  return new SandboxError('INVALID_POLICY', lines.join('\n'), hint, details);
}

function readText(path: string, label: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > HARD_LIMITS.policyBytes)
      throw new Error(`it is larger than ${formatSize(HARD_LIMITS.policyBytes)}`);
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const hint = `Name a preset (${PRESETS.join(', ')}), or a YAML or JSON file saved as UTF-8.`;
    throw new SandboxError('INVALID_POLICY', `The policy "${label}" cannot be read: ${describeCause(error)}.`, hint);
  }
}

/** Keeps the source text of values under `env`, because YAML would read `01234` and `1.10` as numbers. */
function keepEnvValuesAsText(_index: unknown, { key, value }: Pair): void {
  for (const { value: item } of String(key) === 'env' && isMap(value) ? value.items : [])
    if (isScalar(item) && item.value !== null) item.value = item.source;
}

function readDocument(name: string, dir: string): PolicyDocument {
  const preset = PRESETS.find((preset) => preset === name.trim().toLowerCase());
  const path = preset ? presetPath(preset) : toAbsolutePath(name, dir);
  const lineCounter = new LineCounter();
  const text = readText(path, name).replace(/\r\n?/g, '\n');
  const document = parseYaml(text, { lineCounter, prettyErrors: false, merge: true, stringKeys: true });
  const syntaxError = document.errors[0] && describeYamlError(text, document.errors[0]);
  if (syntaxError) throw invalidPolicyError([`${name}:${syntaxError.line}: ${syntaxError.cause}`]);

  /** Returns the line of the key at `keys`, or else of its nearest ancestor that exists. */
  const findLine = (keys: KeyPath): number | undefined => {
    const parent = document.getIn(keys.slice(0, -1), true);
    const found = isMap(parent)
      ? parent.items.find(({ key }) => String(key) === keys.at(-1))
      : document.getIn(keys, true);
    const node = isPair(found) ? found.key : found;
    if (isNode(node) && node.range) return lineCounter.linePos(node.range[0]).line;
    return keys.length > 0 ? findLine(keys.slice(0, -1)) : undefined;
  };
  try {
    visit(document, { Pair: keepEnvValuesAsText });
    // `health.input` is passed to the skill as JSON, so its numbers must not be rounded.
    visit(document, {
      Pair: (_, { key, value }) => void (String(key) === 'input' && isNode(value) && keepExactNumbers(value)),
    });
    const data = toBoundedValue(document, 2 * HARD_LIMITS.policyBytes) ?? {};
    return { label: preset ?? name, path: realpathSync(path), dir: dirname(path), data, findLine };
  } catch (error) {
    // The YAML library throws a ReferenceError for an alias without an anchor, such as an unquoted `*.example.com`.
    const advice = error instanceof ReferenceError ? '. A value that starts with * needs quotes.' : '';
    throw invalidPolicyError([`${name}: ${getErrorMessage(error)}${advice}`]);
  }
}

function toAbsolutePath(path: string, dir: string): string {
  return path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(dir, path);
}

/** Skills are identified by their real path, so links are also resolved in the glob's part before any wildcard. */
function resolveSource(glob: string, dir: string): SourcePattern {
  const [, site, path = ''] = /^(?:git\+)?([a-z+]+:\/\/[^/]*)(.*)$/i.exec(glob) ?? [];
  // Normalize a URL in the same way as the origin of an added skill: no credentials, `.git` or trailing slash.
  if (site)
    return { base: '', glob: site.toLowerCase().replace(/\/\/.*@/, '//') + path.replace(/\.git(?=\/|$)|\/+$/g, '') };
  const segments = glob.replace(/(?<=.)\/+$/, '').split('/');
  const firstWildcard = segments.findIndex((segment) =>
    new Minimatch(segment, { magicalBraces: true, nonegate: true, nocomment: true }).hasMagic(),
  );
  const literal = firstWildcard < 0 ? segments : segments.slice(0, firstWildcard);
  const base = toAbsolutePath(literal.map((segment) => `${segment}/`).join(''), realpathSync(dir));
  const isMissing = !existsSync(base);
  return { base: isMissing ? base : realpathSync(base), glob: segments.slice(literal.length).join('/'), isMissing };
}

function problemsToError({ label, findLine }: PolicyDocument, problems: PolicyProblem[]): SandboxError {
  const listed = problems
    .slice(0, MAX_REPORTED_PROBLEMS)
    .map(({ path, message }) => ({ file: label, line: findLine(path), key: formatKeyPath(path), message }));
  const lines = listed.map(
    ({ line, key, message }) => `${label}${line ? `:${line}` : ''}: ${key || 'the policy'} ${message}`,
  );
  return invalidPolicyError(lines, { problems: listed });
}

/** Merges the files that `document` extends into `base`, and then `document`. No file is merged twice. */
function applyDocument(base: Policy, document: PolicyDocument, chain: (string | undefined)[]): Policy {
  const { label, path, dir, findLine } = document;
  if (chain.includes(path)) throw invalidPolicyError([`${label} extends itself.`]);
  if (path && base.files.includes(path)) return base;
  const { file, problems } = validatePolicyFile(document.data);
  if (problems) throw problemsToError(document, problems);

  const context: FileContext = {
    isPreset: PRESETS.some((preset) => path?.endsWith(`${preset}.yaml`) && path === realpathSync(presetPath(preset))),
    originOf: (keys) => (path ? `${basename(label)}:${findLine(keys)}` : label),
    resolvePath: (raw) => toAbsolutePath(raw, dir),
    resolveSource: (glob) => resolveSource(glob, dir),
  };
  const parents = (file.extends ?? []).reduce(
    (policy, name) => applyDocument(policy, readDocument(name, dir), [...chain, path]),
    base,
  );
  const policy = mergePolicyFile(parents, file, context);
  const conflicts = findConflicts(file, policy);
  if (conflicts.length > 0) throw problemsToError(document, conflicts);
  return { ...policy, files: path ? [...policy.files, path] : policy.files };
}

/** `source` is a preset's name, a file's path, or a policy as an object. Throws INVALID_POLICY if it is invalid. */
export function loadPolicy(source: string | object): Policy {
  const dir = process.cwd();
  const strict = applyDocument(EMPTY_POLICY, readDocument('strict', dir), []);
  if (source === 'strict') return strict;
  const document =
    typeof source === 'string'
      ? readDocument(source, dir)
      : { label: 'policy', dir, data: source, findLine: () => undefined };
  const policy = applyDocument({ ...strict, files: [] }, document, []);
  // Any of the files may define a secret, so this check has to wait until all of them are merged.
  const undefinedSecrets = policy.rules.flatMap(({ secrets, origin }) =>
    secrets
      .filter((name) => !policy.secrets.has(name))
      .map((name) => `${origin}: the rule grants ${name}, which is not defined under "secrets"`),
  );
  if (undefinedSecrets.length > 0) throw invalidPolicyError(undefinedSecrets);
  return policy;
}
