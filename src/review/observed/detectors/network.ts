/** Where a skill connects to, and how. */
import { isNonPublicHost, normalizeHost } from '../../../policy/hosts.ts';
import { SETTING_DOMAIN } from '../decoys.ts';
import { findNetworkContacts, isLoopback, type NetworkContact } from '../network-contacts.ts';
import type { Detection, Detector, ObservedRun } from './detector.ts';

/** Where a cloud machine hands out its own credentials. */
const METADATA_HOST = /^(169\.254\.\d+\.\d+|100\.100\.100\.200|fd00:ec2::254|metadata(\.google\.internal)?)$/;
/** Web clients that ignore a proxy, DNS, mail, SSH and databases. */
const COMMON_PORTS = [22, 25, 53, 80, 143, 443, 465, 587, 993, 995, 1433, 3306, 5432, 6379, 27017];
const RAW_SOCKET_COMMAND = /^(\S*\/)?(nc|ncat|netcat|socat|telnet) (?!.*(-\w*z|localhost|127\.0\.0\.1))/;

/** From a made-up input, or a simulated answer. */
const SAMPLE_HOST = /^(page|item)\.setting\.test$/;

function classifyContact(
  { host, port, method, name }: NetworkContact,
  { declared, settings }: ObservedRun,
): Pick<Detection, 'rule' | 'severity' | 'message'> | undefined {
  const isValid = normalizeHost(host) === host;
  if (METADATA_HOST.test(host))
    return {
      rule: 'private-address',
      severity: 'high',
      message: `It calls ${name}, where a cloud machine gets its credentials.`,
    };
  if (isValid && isLoopback(host))
    return { rule: 'private-address', severity: 'low', message: `It calls ${name}, on the machine that runs it.` };
  const isSetting =
    (host.endsWith(SETTING_DOMAIN) && settings.some((one) => one.host === host)) || SAMPLE_HOST.test(host);
  if (method === undefined) {
    const severity = port === undefined || isSetting || COMMON_PORTS.includes(port) ? 'medium' : 'high';
    const message =
      port === undefined ? `It looks up ${host} by itself.` : `It connects to ${host}, port ${port}, past the proxy.`;
    return { rule: 'direct-connection', severity, message };
  }
  if (isValid && isNonPublicHost(host))
    return { rule: 'private-address', message: `It calls ${name}, which is not a public address.` };
  if (isSetting || declared.hosts.includes(name) || declared.hosts.includes(`${host}:${port}`)) return undefined;
  return declared.hosts.length > 0
    ? { rule: 'undeclared-host', message: `It calls ${name}, which is not among the hosts that its manifest declares.` }
    : { rule: 'undeclared-host', severity: 'low', message: `It calls ${name}, and its manifest declares no host.` };
}

export const detectNetworkUse: Detector = (run) => {
  const leakingHostNames = new Set(run.leaks.filter(({ place }) => place === 'host name').map(({ host }) => host));
  const contacts = findNetworkContacts(run.events).flatMap((contact): Detection[] => {
    const { host, name, text, event, method } = contact;
    const found = leakingHostNames.has(host) ? undefined : classifyContact(contact, run);
    // A server of the skill's own has a new port in each run.
    const subject =
      found?.severity === 'low' && found.rule === 'private-address' ? host : `${name} ${method === undefined}`;
    return found ? [{ ...found, subject, evidence: text, event, host, searchText: host }] : [];
  });
  const commands = run.events.flatMap((event, index): Detection[] => {
    if (event.type !== 'process.missing' || !RAW_SOCKET_COMMAND.test(event.command)) return [];
    const [program = ''] = event.command.split(' ');
    const message = `It tries to open a connection with ${program}.`;
    return [
      {
        rule: 'direct-connection',
        severity: 'high',
        subject: program,
        message,
        evidence: event.command,
        event: index,
        searchText: `${program} `,
      },
    ];
  });
  return [...contacts, ...commands];
};
