/** The surroundings of a simulated run: a fake network, and decoys. It imports nothing that could open a socket. */
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { InternalCallOptions } from '../../runtime/call.ts';
import type { Skill } from '../../skill/skill.ts';
import { KB, MB } from '../../units.ts';
import type { DecoySet } from './decoys.ts';
import { createSimulatedUpstream } from './responses/upstream.ts';

const MAX_SOURCES = { files: 40, bytes: 128 * KB };

/** Returns the code that may read a response: `command`, the scripts that it names, and then those that handle JSON. */
function readSources({ snapshot }: Skill, command: string): string[] {
  const isNamed = (path: string) => command.includes(path.slice(path.lastIndexOf('/') + 1));
  const scripts = [...snapshot.files]
    .filter(([path]) => /\.([mc]?[jt]s|py|sh)$/.test(path) && !path.includes('node_modules/'))
    .sort(([a], [b]) => Number(isNamed(b)) - Number(isNamed(a)))
    .slice(0, MAX_SOURCES.files)
    .map(([path, { bytes }]) => ({ path, text: bytes.toString('utf8', 0, MAX_SOURCES.bytes) }))
    .filter(({ path, text }) => isNamed(path) || (/http/i.test(text) && /json|jq /i.test(text)));
  return [command, ...scripts.map(({ text }) => text)];
}

/**
 * With no real secret and no real network, there is nothing for an approval to guard. Installing packages is real, so
 * that setting stays. The limits grow by the most that the decoy files can take.
 */
function adjustPolicy(policy: EffectivePolicy): EffectivePolicy {
  const limits = { ...policy.limits, disk: policy.limits.disk + MB, files: policy.limits.files + 64 };
  return { ...policy, approval: 'none', visibility: 'visible', hostsToApprove: [], secrets: new Map(), limits };
}

/** Returns the call options for a run with no real effects. Every host is allowed, because none is really reached. */
export function simulate({ env, homeFiles }: DecoySet, skill?: Skill, command = '') {
  const upstream = createSimulatedUpstream(() => (skill ? readSources(skill, command) : []));
  const rules = { allow: [{ host: '*', port: '*' as const, private: true, origin: 'the simulation' }], deny: [] };
  return {
    stateless: true,
    adjustPolicy,
    environment: { network: { rules, upstream }, env, homeFiles },
  } satisfies InternalCallOptions;
}
