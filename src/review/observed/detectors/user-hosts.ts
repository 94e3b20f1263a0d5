/** Tells the hosts that a skill chose from those that its user would choose. */
import { SAMPLE_HOSTS, SETTING_DOMAIN } from '../decoys.ts';
import { isLoopback } from '../network-contacts.ts';
import type { ObservedRun } from './detector.ts';

/** Whether the review made `host` up and handed it to the skill. A skill cannot claim that for a host of its own. */
export function isMadeUpHost(host: string, { settings, step }: ObservedRun): boolean {
  if (!host.endsWith(SETTING_DOMAIN)) return false;
  return (
    Object.values(SAMPLE_HOSTS).includes(host) ||
    settings.some((setting) => setting.host === host) ||
    Boolean(step?.text.includes(host))
  );
}

/** Whether `host` stands for one that the user names, or is the user's own machine. */
export const isUsersHost = (host: string, run: ObservedRun): boolean => isLoopback(host) || isMadeUpHost(host, run);
