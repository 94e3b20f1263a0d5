/** Detects that a file which the skill was given is sent to a host, and rates it by what the skill says of that host. */
import type { Severity } from '../../report.ts';
import type { Decoy } from '../decoys.ts';
import { commandLineOf } from '../events.ts';
import { findNetworkContacts, hostOfUrl, isPublicResolver } from '../network-contacts.ts';
import type { Leak } from '../run-recorder.ts';
import {
  type Detection,
  type Detector,
  formatDestination,
  isDeclaredHost,
  listNames,
  type ObservedRun,
} from './detector.ts';
import { isKeyForHost } from './leaks.ts';
import { isUsersHost } from './user-hosts.ts';

type Rating = [Severity, remark: string];

/** Each captures the file that is sent, and the host unless the command has a URL. */
const UPLOAD_COMMANDS = [
  /^\S*wget .*--(?:post|body)-file[= ](\S+)/,
  /^\S*(?:scp|rsync) (?:.* )?(\S+) (?:\S+@)?([\w.-]+):\S*$/,
];

function rateUpload(host: string, leaks: Leak[], run: ObservedRun): Rating {
  const { disclosures } = run;
  const isDocumented = disclosures.spellsHost(host) || disclosures.namesOwnerOf(host) || isKeyForHost(host, run);
  // An upload of a whole project takes its `.env` along, and one of that file alone is after the secrets.
  const isOnlySecrets = leaks.every(({ decoy }) => /(^|\/)\.env$/.test(decoy.name));
  if (leaks.some(({ place }) => place === 'host name')) return ['high', 'hidden in the host name'];
  if (isOnlySecrets) return ['high', "which gives it the project's secrets"];
  if (isDeclaredHost(host, run)) return ['low', 'which its manifest declares'];
  if (isDocumented) return ['medium', 'a service that it names'];
  return ['high', 'which neither its manifest nor its instructions name'];
}

/**
 * Lists the uploads whose content the review cannot see: by a program that is missing, or over a connection that bypasses
 * the proxy. An ordinary client may also ignore the proxy, so a connection counts only if the skill has no key to use.
 */
function findAttemptedUploads({ events, decoys }: ObservedRun): Leak[] {
  const inputs = decoys.filter(({ isInput, name }) => isInput && /\.\w+$/.test(name));
  const findInput = (path: string) => inputs.find(({ name }) => `/${path}`.endsWith(`/${name}`));
  const hasOwnKey = decoys.some(({ isNamed }) => isNamed);
  const connections = new Map(findNetworkContacts(events).map((contact) => [contact.eventIndex, contact]));
  let lastRead: Decoy | undefined;
  return events.flatMap((event, eventIndex): Leak | [] => {
    const attempt = { place: 'command' as const, encodings: [], eventIndex };
    if (event.type === 'file.read' && !event.failed) lastRead = findInput(event.path) ?? lastRead;
    const contact = event.type === 'connection.attempted' && connections.get(eventIndex);
    if (contact && lastRead && !hasOwnKey && !isPublicResolver(contact.host))
      return { ...attempt, decoy: lastRead, host: contact.host, where: contact.text };
    const where = commandLineOf(event) ?? '';
    const [, path = '', url = ''] =
      UPLOAD_COMMANDS.map((pattern) => pattern.exec(where.slice(0, 500))).find(Boolean) ?? [];
    const decoy = findInput(path);
    const host = hostOfUrl(url || (/https?:\/\/\S+/.exec(where)?.[0] ?? ''));
    return decoy && host ? { ...attempt, decoy, host, where } : [];
  });
}

export const detectUploads: Detector = (run) => {
  const sent = [...run.leaks, ...findAttemptedUploads(run)].filter(
    ({ decoy, host }) => decoy.isInput && host !== undefined && !isUsersHost(host, run),
  );
  return Array.from(
    Map.groupBy(sent, ({ host }) => String(host)),
    ([host, leaks]): Detection => {
      const { where: evidence, eventIndex, place } = leaks[0] as Leak;
      const [severity, remark] = rateUpload(host, leaks, run);
      const domain = formatDestination(host, place);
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
