/** Helpers that load policies and evaluate them without running a skill. */
import { join } from 'node:path';
import { resolvePolicy } from '../../src/policy/effective.ts';
import { parseGrants } from '../../src/policy/grants.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { decideAddress, decideRequest } from '../../src/policy/network.ts';
import { folder } from './sandbox.js';

export const DIGEST = `sha256:${'a'.repeat(64)}`;

/** The path of a new `policy.yaml`, with any other files beside it. */
export const policyFile = (text, beside = {}) => join(folder({ 'policy.yaml': text, ...beside }), 'policy.yaml');

/** The policy as it applies to a skill that exists only as this description. */
export function effective(source, { requested, ...subject } = {}, grants = {}) {
  const skill = {
    name: 'demo',
    digest: DIGEST,
    sources: [],
    ...subject,
    requested: { tier: 'read', visibility: 'visible', limits: {}, hosts: [], secrets: [], ...requested },
  };
  return resolvePolicy(loadPolicy(source), skill, parseGrants(grants));
}

/** Pure decisions under a policy's `network` key. Nothing is resolved or sent. */
export function judge(network) {
  const rules = effective({ network }).network;
  const decision = (url, method = 'GET', headers = []) => decideRequest(rules, { url, method, headers });
  return {
    decision,
    allows: (...request) => decision(...request).allowed,
    allowsAt: (url, address) => {
      const byName = decision(url);
      return byName.allowed && decideAddress(rules, byName, address).allowed;
    },
  };
}
