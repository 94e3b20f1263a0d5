/** Parses grants: flags or options, such as `--allow-host`, that act as an extra policy rule for a single call. */
import { SandboxError } from '../errors.ts';
import { EMPTY_POLICY, mergePolicyFile, type SecretDefinition } from './policy.ts';
import type { SettingsLayer } from './settings.ts';
import { formatKeyPath, validatePolicyFile } from './validation.ts';

export interface Grants {
  /** Hosts to allow, in the format of the policy's `network.allow`. */
  allowHosts?: (string | { host: string; methods?: string[]; paths?: string[]; private?: boolean })[];
  /** `NAME@HOST` lets the environment variable `NAME` be sent in a header to `HOST`, which must also be allowed. */
  secrets?: string[];
  env?: Record<string, string>;
  /** Limits in the format of the policy's `limits`, such as `{ timeout: '5s' }`. */
  limits?: Record<string, string | number>;
}

export interface GrantRule {
  layer: SettingsLayer;
  secrets: ReadonlyMap<string, SecretDefinition>;
}

const FLAG_BY_KEY: Record<string, string> = {
  network: '--allow-host',
  secrets: '--secret',
  env: '--env',
  limits: '--limit',
};

function invalidGrantError(message: string): SandboxError {
  const hint =
    'Grants look like --allow-host api.example.com, --secret API_KEY@api.example.com, --env TZ=UTC and --limit timeout=1min.';
  return new SandboxError('INVALID_POLICY', message, hint);
}

function defineSecrets(specs: string[]): object {
  const secrets = new Map<string, { from: string; hosts: string[] }>();
  for (const spec of specs) {
    const [, name, host] = /^([A-Za-z_]\w*)@(.+)$/.exec(spec) ?? [];
    // The message does not quote `spec`, because the likely mistake is that it contains the secret's value.
    if (!name || !host)
      throw invalidGrantError('--secret takes NAME@HOST, where NAME is an environment variable that holds the value.');
    secrets.set(name, { from: `env:${name}`, hosts: [...(secrets.get(name)?.hosts ?? []), host] });
  }
  return Object.fromEntries(secrets);
}

/** Validates grants with the policy's own schema. Returns undefined if nothing is granted. */
export function parseGrants({ allowHosts, secrets, env, limits }: Grants): GrantRule | undefined {
  if (!allowHosts && !secrets && !env && !limits) return undefined;
  const asPolicy = { network: { allow: allowHosts }, secrets: defineSecrets(secrets ?? []), env, limits };
  const { file, problems } = validatePolicyFile(asPolicy);
  if (problems) {
    const lines = problems.map(({ path: [key, ...rest], message }) =>
      [FLAG_BY_KEY[String(key)] ?? 'A grant', key !== 'network' && formatKeyPath(rest.slice(0, 1)), message]
        .filter(Boolean)
        .join(' '),
    );
    throw invalidGrantError(lines.join('\n'));
  }
  const merged = mergePolicyFile(EMPTY_POLICY, file, {
    originOf: () => '--allow-host',
    resolvePath: String,
    resolveSource: (glob) => ({ base: '', glob }),
  });
  const layer = { network: { allow: merged.settings.network.allow }, env: file.env, limits: file.limits };
  return { layer, secrets: merged.secrets };
}
