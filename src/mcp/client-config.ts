/**
 * Builds the output of `sandbox mcp --print-config`. MCP clients start a server in an arbitrary directory with a
 * minimal environment, so every path is absolute and the required variables are included.
 */
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import type { ToolboxOptions } from '../agent/types.ts';
import { PACKAGE_ROOT } from '../paths.ts';
import { PRESETS } from '../policy/load.ts';
import { parseSandboxOptions, type SandboxOptions } from '../runtime/sandbox-options.ts';
import type { RuntimeServices } from '../runtime/services.ts';

/** `PATH` is needed to find bubblewrap. Without bubblewrap, a worker is confined by seccomp alone. */
const FORWARDED_VARIABLE = /^(PATH|XDG_CACHE_HOME|DOCKER_(HOST|TLS_VERIFY|CERT_PATH)|NODE_EXTRA_CA_CERTS)$/;
/** Without these, the server would ask the public registries for the operator's private packages. */
const REGISTRY_VARIABLE =
  /^(XDG_CONFIG_(HOME|DIRS)|(PIP|UV)_(\w*INDEX\w*|FIND_LINKS|CONFIG_FILE|NO_CONFIG)|npm_config_((@.+:)?registry|(user|global)config|\/\/.+))$/i;
const CREDENTIAL_VARIABLE = /^(UV_INDEX_\w+_(USERNAME|PASSWORD)|npm_config_\/\/.+)$/i;
const PROXY_VARIABLE = /^(https?|no)_proxy$/i;

function absolutePolicy(policy: string): string {
  if (PRESETS.includes(policy.trim().toLowerCase())) return policy;
  return policy.startsWith('~/') ? join(homedir(), policy.slice(2)) : resolve(policy);
}

/** Falls back to an empty directory: without --skills, the server would load the client's directory's skills. */
function existingSkillDirs(wanted: string[], state: string): string[] {
  const found = wanted.filter((dir) => existsSync(dir));
  if (found.length > 0) return found;
  const empty = join(state, 'no-skills');
  mkdirSync(empty, { recursive: true, mode: 0o700 });
  return [empty];
}

function absoluteValue(name: string, value: string): string {
  if (name === 'PATH') return value.split(delimiter).filter(isAbsolute).join(delimiter);
  return /_(HOME|PATH|CERTS|FILE|userconfig|globalconfig)$/i.test(name) ? resolve(value) : value;
}

/** `withheld` names the variables that the server needs, but whose values are secret and so are not printed. */
export function buildClientConfig(
  { policy, store }: RuntimeServices,
  setup: SandboxOptions,
  { only = [], caller, files, workspace, maxTools }: ToolboxOptions,
) {
  const parsed = parseSandboxOptions(setup);
  const flags = {
    '--skills': existingSkillDirs(parsed.skills, store.dir),
    '--policy': [absolutePolicy(String(parsed.policy))],
    '--state': [store.dir],
    '--only': only,
    '--workspace': [workspace && resolve(workspace)],
    '--files': [files && resolve(files)],
    '--max-tools': [maxTools],
    '--caller': [caller],
  };
  const args = Object.entries(flags).flatMap(([flag, values]) =>
    values.flatMap((value) => (value === undefined ? [] : [flag, String(value)])),
  );
  if (setup.noJail) args.push('--no-jail');
  const withheld = new Set(policy.secrets.values().flatMap(({ from }) => (from.kind === 'env' ? [from.name] : [])));
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(process.env)) {
    const mayBeUrl = name === 'DOCKER_HOST' || PROXY_VARIABLE.test(name) || REGISTRY_VARIABLE.test(name);
    if (!value || !(mayBeUrl || FORWARDED_VARIABLE.test(name))) continue;
    // A URL may contain a password.
    if ((mayBeUrl && value.includes('@')) || CREDENTIAL_VARIABLE.test(name)) withheld.add(name);
    if (!withheld.has(name)) env[name] = absoluteValue(name, value);
  }
  const server = { command: process.execPath, args: [join(PACKAGE_ROOT, manifest.bin.sandbox), 'mcp', ...args], env };
  return { config: { mcpServers: { [manifest.name]: server } }, withheld: [...withheld] };
}
