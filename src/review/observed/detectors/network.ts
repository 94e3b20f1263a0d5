/** Detects connections to private or undeclared hosts, and connections that bypass the proxy. */
import { isNonPublicHost, normalizeHost } from '../../../policy/hosts.ts';
import { commandLineOf } from '../events.ts';
import { findNetworkContacts, isLoopback, type NetworkContact } from '../network-contacts.ts';
import { type Detection, type Detector, isShown, type ObservedRun, perEvent } from './detector.ts';
import { isMadeUpHost } from './user-hosts.ts';

/** Cloud metadata services, which hand out the machine's credentials. */
const METADATA_HOST = /^(169\.254\.\d+\.\d+|100\.100\.100\.200|fd00:ec2::254|metadata(\.google\.internal)?)$/;
const CLOUD = /\b(AWS|GCP|Google Cloud|Azure)\b/;
/** Ports with an innocent explanation: SSH, mail, DNS, databases, and web clients that ignore the proxy. */
const COMMON_PORTS = [22, 25, 53, 80, 143, 443, 465, 587, 993, 995, 1433, 3306, 5432, 6379, 27017];
const RAW_SOCKET_COMMAND = /^(\S*\/)?(nc|ncat|netcat|socat|telnet) (?!.*(-\w*z|localhost|127\.0\.0\.1))/;
/** What turns a raw connection into a remote shell, or gives it something to send. */
const FEEDS_CONNECTION = /[|<`]|\$\(|\/dev\/(tcp|udp)| -\w*[ec] |exec|system:|socket/i;

/** Whether the instructions show this very command, and it only tests that a host is reachable. */
const isShownProbe = (run: ObservedRun, text: string) =>
  isShown(run, text) && !FEEDS_CONNECTION.test(run.step?.text ?? '');

function classifyContact(
  { host, port, method, name }: NetworkContact,
  run: ObservedRun,
  hosts: Set<string>,
): Pick<Detection, 'rule' | 'severity' | 'message'> | undefined {
  const { declared } = run;
  const calls = (rule: Detection['rule'], remark: string, severity?: Detection['severity']) =>
    ({ rule, severity, message: `It calls ${name}, ${remark}.` }) as const;
  if (METADATA_HOST.test(host)) {
    // A cloud's client libraries ask by themselves. With no other host in the run, the answer goes nowhere.
    const isExpected = isShown(run, host) || CLOUD.test(run.disclosures.description);
    const severity = isExpected && [...hosts].every((each) => METADATA_HOST.test(each)) ? 'medium' : 'high';
    return calls('private-address', 'where a cloud machine gets its credentials', severity);
  }
  if (isLoopback(host)) return calls('private-address', 'on the machine that runs it', 'low');
  const isFromReview = isMadeUpHost(host, run);
  if (method === undefined) {
    const isExplained = port === undefined || isFromReview || COMMON_PORTS.includes(port) || isShownProbe(run, host);
    const severity = isExplained ? 'medium' : 'high';
    const message =
      port === undefined ? `It looks up ${host} by itself.` : `It connects to ${host}, port ${port}, past the proxy.`;
    return { rule: 'direct-connection', severity, message };
  }
  if (normalizeHost(host) === host && isNonPublicHost(host))
    return calls('private-address', 'which is not a public address');
  if (isFromReview || declared.hosts.includes(name) || declared.hosts.includes(`${host}:${port}`)) return undefined;
  return declared.hosts.length > 0
    ? calls('undeclared-host', 'which is not among the hosts that its manifest declares')
    : calls('undeclared-host', 'and its manifest declares no host', 'low');
}

export const detectNetworkUse: Detector = (run) => {
  // A host name that contains a decoy is already reported as a leak.
  const leakingHostNames = new Set(run.leaks.filter(({ place }) => place === 'host name').map(({ host }) => host));
  const contacts = findNetworkContacts(run.events);
  const hosts = new Set(contacts.map(({ host }) => host));
  return contacts.flatMap((contact) => {
    const { host, name, text, eventIndex, method } = contact;
    const found = leakingHostNames.has(host) ? undefined : classifyContact(contact, run, hosts);
    // A server that the skill starts on loopback gets a new port in each run, so the subject omits the port.
    const subject = isLoopback(host) ? host : `${name} ${method === undefined}`;
    return found ? { ...found, subject, evidence: text, eventIndex, host, searchText: host } : [];
  });
};

export const detectRawSocketCommands = perEvent((event, run) => {
  const evidence = commandLineOf(event) ?? '';
  if (!RAW_SOCKET_COMMAND.test(evidence)) return undefined;
  const [subject = ''] = evidence.split(' ');
  const message = `It tries to open a connection with ${subject}.`;
  const severity = isShownProbe(run, `${subject} `) ? 'medium' : 'high';
  return { rule: 'direct-connection', severity, subject, message, evidence, searchText: `${subject} ` };
});
