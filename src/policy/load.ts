/** Reads a policy and all that it extends. This is the only file in `policy/` that does I/O. */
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

export const PRESETS = ['strict', 'standard', 'permissive'];
const presetPath = (name: string) => join(PACKAGE_ROOT, 'policies', `${name}.yaml`);

interface PolicyDocument {
  /** As the operator named it. */
  label: string;
  /** The real path, if it is a file. */
  path?: string;
  dir: string;
  data: unknown;
  lineOf(path: KeyPath): number | undefined;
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
    const message = `The policy "${label}" cannot be read: ${describeCause(error)}.`;
    throw new SandboxError(
      'INVALID_POLICY',
      message,
      `Name a preset (${PRESETS.join(', ')}), or a YAML or JSON file saved as UTF-8.`,
    );
  }
}

/** A variable is text, so `ZIP: 01234` and `VERSION: 1.10` must not pass through a number. */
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
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;
  const syntaxError = document.errors[0] && describeYamlError(text, document.errors[0]);
  if (syntaxError) throw invalidPolicyError([`${name}:${syntaxError.line}: ${syntaxError.cause}`]);

  /** The line of the key at `path`, or of the nearest thing above it that exists. */
  const lineOf = (keys: KeyPath): number | undefined => {
    const parent = document.getIn(keys.slice(0, -1), true);
    const found = isMap(parent)
      ? parent.items.find(({ key }) => String(key) === keys.at(-1))
      : document.getIn(keys, true);
    const node = isPair(found) ? found.key : found;
    return isNode(node) && node.range ? lineAt(node.range[0]) : keys.length > 0 ? lineOf(keys.slice(0, -1)) : undefined;
  };
  try {
    visit(document, { Pair: keepEnvValuesAsText });
    // A probe's input is the one setting that a skill gets as JSON.
    visit(document, {
      Pair: (_, { key, value }) => void (String(key) === 'input' && isNode(value) && keepExactNumbers(value)),
    });
    return {
      label: preset ?? name,
      path: realpathSync(path),
      dir: dirname(path),
      data: toBoundedValue(document, 2 * HARD_LIMITS.policyBytes) ?? {},
      lineOf,
    };
  } catch (error) {
    const message = getErrorMessage(error);
    throw invalidPolicyError([
      `${name}: ${message}${/Unresolved alias/.test(message) ? '. A value that starts with * needs quotes.' : ''}`,
    ]);
  }
}

function toAbsolutePath(path: string, dir: string): string {
  return path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(dir, path);
}

/** Skills are known by their real path, so the part of a glob that has no wildcard is made real too. */
function resolveSource(glob: string, dir: string): SourcePattern {
  const [, site, path = ''] = /^(?:git\+)?([a-z+]+:\/\/[^/]*)(.*)$/i.exec(glob) ?? [];
  // As the origin of an added skill is spelled.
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

function problemsToError({ label, lineOf }: PolicyDocument, problems: PolicyProblem[]): SandboxError {
  const listed = problems.map(({ path, message }) => ({
    file: label,
    line: lineOf(path),
    key: formatKeyPath(path),
    message,
  }));
  const lines = listed.map(
    ({ line, key, message }) => `${label}${line ? `:${line}` : ''}: ${key || 'the policy'} ${message}`,
  );
  return invalidPolicyError(lines.slice(0, 50), { problems: listed.slice(0, 50) });
}

/** Applies a document's parents and then the document. A file that two parents share is applied once. */
function applyDocument(base: Policy, document: PolicyDocument, chain: (string | undefined)[]): Policy {
  const { label, path, dir, lineOf } = document;
  if (chain.includes(path)) throw invalidPolicyError([`${label} extends itself.`]);
  if (path && base.files.includes(path)) return base;
  const validated = validatePolicyFile(document.data);
  if (validated.problems) throw problemsToError(document, validated.problems);

  const context: FileContext = {
    isPreset: PRESETS.some((preset) => path?.endsWith(`${preset}.yaml`) && path === realpathSync(presetPath(preset))),
    originOf: (keys) => (path ? `${basename(label)}:${lineOf(keys)}` : label),
    resolvePath: (raw) => toAbsolutePath(raw, dir),
    resolveSource: (glob) => resolveSource(glob, dir),
  };
  const parents = (validated.file.extends ?? []).reduce(
    (policy, name) => applyDocument(policy, readDocument(name, dir), [...chain, path]),
    base,
  );
  const policy = mergePolicyFile(parents, validated.file, context);
  const conflicts = findConflicts(validated.file, policy);
  if (conflicts.length > 0) throw problemsToError(document, conflicts);
  return { ...policy, files: path ? [...policy.files, path] : policy.files };
}

/** `source` is a preset's name, a file's path, or what such a file would hold. */
export function loadPolicy(source: string | object): Policy {
  const dir = process.cwd();
  const strict = applyDocument(EMPTY_POLICY, readDocument('strict', dir), []);
  if (source === 'strict') return strict;
  const document =
    typeof source === 'string'
      ? readDocument(source, dir)
      : { label: 'policy', dir, data: source, lineOf: () => undefined };
  const policy = applyDocument({ ...strict, files: [] }, document, []);
  // Any file of the chain may define a secret, so this waits for the last.
  const undefinedSecrets = policy.rules.flatMap(({ secrets, origin }) =>
    secrets
      .filter((name) => !policy.secrets.has(name))
      .map((name) => `${origin}: the rule grants ${name}, which is not defined under "secrets"`),
  );
  if (undefinedSecrets.length > 0) throw invalidPolicyError(undefinedSecrets);
  return policy;
}
