/** Decides which denied requests a person may be asked about under `network.unlisted: ask`. */
import { hostMatches, isAddress, isNonPublicHost } from './hosts.ts';
import { type AllowDecision, decideAddress, decideRequest, findFixedAddresses, type HostRule } from './network.ts';
import type { PolicySettings } from './settings.ts';

/** Names that public DNS never answers: a single label, or a suffix that is set aside for private networks. */
export const PRIVATE_NAME = /^[^.]*$|\.(local|localdomain|internal|lan|home|corp|home\.arpa)$/;

/**
 * Returns the decision that a person's yes would lead to, or undefined if the request must not be asked about. A yes
 * acts as an allow entry for the one host, so deny entries and the checks of its addresses still apply.
 */
export function decideIfApproved(
  network: Pick<PolicySettings['network'], 'unlisted' | 'allow' | 'deny' | 'resolve'>,
  request: Parameters<typeof decideRequest>[1],
): AllowDecision | undefined {
  if (network.unlisted !== 'ask') return undefined;
  const listed = decideRequest(network, request);
  if (listed.allowed || !listed.missing) return undefined;
  const { host } = listed.missing;
  if (isNonPublicHost(host) || (!isAddress(host) && PRIVATE_NAME.test(host))) return undefined;
  // The operator has already said which requests this host may get.
  if (network.allow.some((rule) => hostMatches(rule.host, host) && (rule.methods || rule.paths))) return undefined;

  const rule: HostRule = { ...listed.missing, origin: 'approved by a person' };
  const decision = decideRequest({ allow: [rule], deny: network.deny }, request);
  if (!decision.allowed) return undefined;
  const addresses = findFixedAddresses(network.resolve, host) ?? [];
  return addresses.every((address) => decideAddress(network, decision, address).allowed) ? decision : undefined;
}
