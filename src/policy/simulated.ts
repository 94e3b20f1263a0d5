/** The policy of a call whose effects are simulated. */
import { MB } from '../units.ts';
import type { EffectivePolicy } from './effective.ts';

/** What the decoys take of a skill's quota, at most. */
const ROOM = { disk: MB, files: 64 };

/** With no real secret and no real network, nothing is left for a tier to guard. Installing is real, and stays as it is. */
export function forSimulation(policy: EffectivePolicy): EffectivePolicy {
  const { limits } = policy;
  return {
    ...policy,
    approval: 'none',
    visibility: 'visible',
    hostsToApprove: [],
    secrets: new Map(),
    limits: { ...limits, disk: limits.disk + ROOM.disk, files: limits.files + ROOM.files },
  };
}
