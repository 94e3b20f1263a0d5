/**
 * Works out how a client must start this server. MCP clients start a server in an arbitrary directory with a
 * minimal environment, so every path is absolute and the required variables are included.
 */
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };
import type { ToolboxOptions } from '../../agent/types.ts';
import { listNpmrcVariables } from '../../packages/registries/npm-settings.ts';
import { PACKAGE_ROOT } from '../../paths.ts';
import { PRESETS } from '../../policy/load.ts';
import { parseSandboxOptions, type SandboxOptions } from '../../runtime/sandbox-options.ts';
import type { RuntimeServices } from '../../runtime/services.ts';
import { selectEnvironment } from './environment.ts';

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

export async function buildServerEntry(
  { policy, store }: RuntimeServices,
  setup: SandboxOptions,
  { only = [], caller, files, workspace, maxTools }: ToolboxOptions,
): Promise<ServerEntry> {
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
  const ofPolicy = policy.secrets.values().flatMap(({ from }) => (from.kind === 'env' ? [from.name] : []));
  // If npm's settings cannot be read, the server's first install says so. Every client passes HOME on.
  const ofNpm = await listNpmrcVariables().catch(() => []);
  const { values: env, secrets } = selectEnvironment(process.env, [
    ...ofPolicy,
    ...ofNpm.filter((name) => name !== 'HOME'),
  ]);
  return { command: process.execPath, args: [join(PACKAGE_ROOT, manifest.bin.sandbox), 'mcp', ...args], env, secrets };
}
