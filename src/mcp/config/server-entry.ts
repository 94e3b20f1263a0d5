/**
 * Works out how a client must start this server. MCP clients start a server in an arbitrary directory with a
 * minimal environment, so every path is absolute and the required variables are included.
 */
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };
import type { ToolboxOptions } from '../../agent/types.ts';
import { findConfiguredEngine } from '../../engine-address.ts';
import { tryOrUndefined } from '../../errors.ts';
import { listNpmrcVariables } from '../../packages/registries/npm-settings.ts';
import { PACKAGE_ROOT } from '../../paths.ts';
import { PRESETS } from '../../policy/load.ts';
import { parseSandboxOptions, type SandboxOptions } from '../../runtime/sandbox-options.ts';
import type { RuntimeServices } from '../../runtime/services.ts';
import { namesService, selectEnvironment } from './environment.ts';

export interface ServerEntry {
  command: string;
  args: string[];
  env: Record<string, string>;
  /** The variables that the server also needs, but whose values are secret and so are not printed. */
  secrets: string[];
}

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

/** `secretAddresses` are those of the entry's secrets that say where a registry or a proxy is. */
export async function buildServerEntry(
  { policy, store }: RuntimeServices,
  setup: SandboxOptions,
  { only = [], caller, files, workspace, maxTools }: ToolboxOptions,
  requiredVariables: string[] = [],
): Promise<{ entry: ServerEntry; secretAddresses: string[] }> {
  const ofPolicy = policy.secrets.values().flatMap(({ from }) => (from.kind === 'env' ? [from.name] : []));
  // If npm's settings cannot be read, the server's first install says so.
  const ofNpm = await listNpmrcVariables().catch(() => []);
  // The SSH agent's socket changes with each login, so it is passed by name too.
  const ofEngine =
    process.env.SSH_AUTH_SOCK && tryOrUndefined(findConfiguredEngine)?.kind === 'ssh' ? ['SSH_AUTH_SOCK'] : [];
  // Every client passes HOME on.
  const byName = [...ofPolicy, ...ofNpm.map(({ name }) => name), ...ofEngine, ...requiredVariables].filter(
    (name) => name !== 'HOME',
  );
  const { values: env, secrets } = selectEnvironment(process.env, byName);
  const addresses = [
    ...secrets.filter(namesService),
    ...ofNpm.flatMap(({ name, isAddress }) => (isAddress ? name : [])),
  ];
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
    '--require-env': requiredVariables,
  };
  const args = Object.entries(flags).flatMap(([flag, values]) =>
    values.flatMap((value) => (value === undefined ? [] : [flag, String(value)])),
  );
  if (setup.noJail) args.push('--no-jail');
  const entry = {
    command: process.execPath,
    args: [join(PACKAGE_ROOT, manifest.bin.sandbox), 'mcp', ...args],
    env,
    secrets,
  };
  return { entry, secretAddresses: [...new Set(addresses)].filter((name) => process.env[name]) };
}
