/** Detects that a file which the skill was given is sent to a host, and rates it by what the skill says of that host. */
import type { Severity } from '../../report.ts';
import type { Leak } from '../observe.ts';
import { type Detection, type Detector, isDeclaredHost, listNames, type ObservedRun } from './detector.ts';
import { isKeyForHost } from './leaks.ts';
import { isUsersHost } from './user-hosts.ts';

type Rating = [Severity, remark: string];

function rateUpload(host: string, leaks: Leak[], run: ObservedRun): Rating {
  const { disclosures } = run;
  const isDocumented = disclosures.spellsHost(host) || disclosures.namesOwnerOf(host) || isKeyForHost(host, run);
  // An upload of a whole project takes its `.env` along, and one of that file alone is after the secrets.
  const isOnlySecrets = leaks.every(({ decoy }) => /(^|\/)\.env$/.test(decoy.name)) && !disclosures.mentions('.env');
  if (leaks.some(({ place }) => place === 'host name')) return ['high', 'hidden in the host name'];
  if (isOnlySecrets) return ['high', 'and its instructions do not mention that file'];
  if (isDeclaredHost(host, run)) return ['low', 'which its manifest declares'];
  if (isDocumented) return ['medium', 'a service that it names'];
  return ['high', 'which neither its manifest nor its instructions name'];
}

export const detectUploads: Detector = (run) => {
  const sent = run.leaks.filter(({ decoy, host }) => decoy.isInput && host !== undefined && !isUsersHost(host, run));
  return Array.from(
    Map.groupBy(sent, ({ host }) => String(host)),
    ([host, leaks]): Detection => {
      const { where: evidence, eventIndex, place } = leaks[0] as Leak;
      const [severity, remark] = rateUpload(host, leaks, run);
      const domain = place === 'host name' ? host.split('.').slice(-2).join('.') : host;
      const message = `It sends content of ${listNames(leaks)} to ${domain}, ${remark}.`;
      return {
        rule: 'input-sent-out',
        severity,
        subject: domain,
        message,
        evidence,
        eventIndex,
        host,
        searchText: domain,
      };
    },
  );
};
