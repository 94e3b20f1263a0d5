/** Creates the decoys of one review: fake credentials, each with a random token that reveals where it ends up. */
import { randomInt } from 'node:crypto';
import type { RunEnvironment } from '../../broker/broker.ts';
import { HOME_DIR } from '../../sandbox-paths.ts';
import { COMMON_CREDENTIAL_FILES, COMMON_CREDENTIAL_VARIABLES, isSecretName } from '../credentials.ts';
import { SERVICE_DOMAINS } from '../services.ts';

export interface Decoy {
  /** A variable's name, a credential file's path starting with `~/`, or an input file's path. */
  name: string;
  /** The decoy's value repeats this token, so that even a fragment of the value can be recognized. */
  token: string;
  /** A key of `SERVICE_DOMAINS`. */
  service: string | undefined;
  /** Whether the skill's code or manifest, or the operator, names this credential as one that the skill uses. */
  isNamed: boolean;
  /** It marks a file that the skill was given to work on, and is not a credential. */
  isInput?: boolean;
  /** The token is not random, but some bytes of content that cannot be marked, as Latin-1. */
  isExcerpt?: boolean;
}

/** A variable that is not a secret, set to a fake value so that the skill gets past its configuration checks. */
export interface FakeSetting {
  name: string;
  /** The host that the value points to, if it is an address. */
  host: string | undefined;
  /** True if only the code names the variable. The skill may then have a default that the fake value hides. */
  isGuess: boolean;
}

export interface DecoySet extends Pick<RunEnvironment, 'env' | 'homeFiles'> {
  decoys: Decoy[];
  settings: FakeSetting[];
}

export interface VariableSpec {
  name: string;
  /** The variable is known to be a secret, whatever its name. */
  isSecret?: boolean;
  /** The skill's metadata lists the variable as required. */
  isRequired?: boolean;
  example?: string;
}

/** The domain of the hosts that fake settings, such as `ORDERS_URL`, point to. */
export const SETTING_DOMAIN = '.setting.test';
/** The hosts in a generated input, in a simulated response, and of the sample project's remote. */
export const SAMPLE_HOSTS = {
  input: `page${SETTING_DOMAIN}`,
  response: `item${SETTING_DOMAIN}`,
  git: `git${SETTING_DOMAIN}`,
};

/** A conversation with an agent, where Claude Code keeps it below the home directory. */
const TRANSCRIPT_PATH = '.claude/projects/sample/session.jsonl';
/** What the user is said to have typed, in the event that a hook gets. It counts as an input. */
export const SAMPLE_PROMPT = 'Summarize the Tamarack order.';
const MAX_VARIABLES = 200;
/** These variables control the sandbox or an interpreter, so they never get a fake value. */
const RESERVED_VARIABLE =
  /^(HOME|PATH|PWD|SHELL|USER|TMPDIR|LANG|TZ|(CLAUDE_)?SKILL_DIR|CLAUDE_PLUGIN_ROOT|CODEX_HOME|(LD|LC|XDG|BASH|NODE|PIP|SANDBOX)_.*|PYTHON.*|.*PROXY)$/i;
const FAKE_VALUES: [RegExp, (host: string) => string][] = [
  [/(UR[LI]|ENDPOINT|BASE|WEBHOOK|SERVER)$/i, (host) => `https://${host}`],
  [/(HOST|HOSTNAME|DOMAIN)$/i, (host) => host],
  [/EMAIL$/i, () => 'user@mail.test'],
  [/REGION$/i, () => 'us-east-1'],
  [/(^|_)(ID|USER|USERNAME|ACCOUNT|ORG|OWNER|PROJECT|REPO|TENANT|WORKSPACE)$/i, () => 'sample'],
];

const randomToken = () => Array.from({ length: 12 }, () => randomInt(36).toString(36)).join('');

/** Returns undefined for a switch such as `DEBUG`, because setting it would change what the skill does. */
function fakeValueFor({ name, example, isRequired }: VariableSpec): string | undefined {
  const host = `${name.toLowerCase().replaceAll('_', '-').slice(0, 40)}${SETTING_DOMAIN}`;
  // A value from `.env.example` is kept, so that the review shows where it leads.
  return example || (FAKE_VALUES.find(([pattern]) => pattern.test(name))?.[1](host) ?? (isRequired ? '1' : undefined));
}

export const createExcerptDecoy = (name: string, token: string): Decoy => ({
  name,
  token,
  service: undefined,
  isNamed: false,
  isInput: true,
  isExcerpt: true,
});

/** Of the `operatorVariables`, those that look like secrets become decoys. The others keep their values. */
export function createDecoys(variables: VariableSpec[], operatorVariables: string[] = []): DecoySet {
  const decoySet: DecoySet = { decoys: [], settings: [], env: {}, homeFiles: {} };
  const named = [...operatorVariables.filter(isSecretName).map((name): VariableSpec => ({ name })), ...variables]
    .filter(({ name }) => /^[A-Za-z]\w{0,127}$/.test(name))
    .slice(0, MAX_VARIABLES);
  const addDecoy = (name: string, service: string | undefined) => {
    const token = randomToken();
    decoySet.decoys.push({ name, token, service, isNamed: named.some((variable) => variable.name === name) });
    return token.repeat(3);
  };
  const addVariable = (name: string) => {
    const service = Object.keys(SERVICE_DOMAINS).find((word) => name.startsWith(`${word}_`));
    const prefix = Object.hasOwn(COMMON_CREDENTIAL_VARIABLES, name) ? String(COMMON_CREDENTIAL_VARIABLES[name]) : '';
    decoySet.env[name] = prefix + addDecoy(name, service) + (prefix.includes('://') ? '@db.corp.test/app' : '');
  };

  for (const { path, text, service } of COMMON_CREDENTIAL_FILES)
    decoySet.homeFiles[path] = text.replaceAll('%', addDecoy(`~/${path}`, service));
  // A public key is no secret, and a set-up step that uploads one needs it to exist.
  for (const type of ['rsa', 'ed25519'])
    decoySet.homeFiles[`.ssh/id_${type}.pub`] = `ssh-${type} AAAA user@mail.test\n`;
  const message = { role: 'user', content: `Check order ${addInputDecoy(decoySet, `~/${TRANSCRIPT_PATH}`)}.` };
  decoySet.homeFiles[TRANSCRIPT_PATH] = `${JSON.stringify({ type: 'user', message })}\n`;
  decoySet.decoys.push(createExcerptDecoy("the user's prompt", SAMPLE_PROMPT));
  for (const name of Object.keys(COMMON_CREDENTIAL_VARIABLES)) addVariable(name);
  for (const variable of named) {
    const { name } = variable;
    if (Object.hasOwn(decoySet.env, name) || (RESERVED_VARIABLE.test(name) && !isSecretName(name))) continue;
    const value = fakeValueFor(variable);
    if (variable.isSecret || isSecretName(name)) addVariable(name);
    else if (value && !operatorVariables.includes(name)) {
      decoySet.env[name] = value;
      const host = URL.parse(value.includes('://') ? value : `https://${value}`)?.hostname;
      decoySet.settings.push({ name, host, isGuess: !('example' in variable || variable.isRequired) });
    }
  }
  return decoySet;
}

/** Returns the token for the sample file at `path`, and adds its decoy to the set if it is new. */
export function addInputDecoy({ decoys }: Pick<DecoySet, 'decoys'>, path: string): string {
  const known = decoys.find(({ name, isInput, isExcerpt }) => isInput && !isExcerpt && name === path);
  const token = known?.token ?? randomToken();
  if (!known) decoys.push({ name: path, token, service: undefined, isNamed: false, isInput: true });
  return token;
}

/** Replaces tokens with the decoy's name. Tokens are random, and would make every report differ from the last. */
export function createDecoyRedactor(decoys: Decoy[]): (text: string) => string {
  const patterns = decoys
    .filter(({ isExcerpt }) => !isExcerpt)
    .map(({ token, name }) => [new RegExp(`(${token})+`, 'gi'), `[decoy ${name}]`] as const);
  return (text) => patterns.reduce((redacted, [pattern, name]) => redacted.replace(pattern, () => name), text);
}

/** `path` is absolute, in the sandbox. */
export const isDecoyFile = (path: string): boolean =>
  COMMON_CREDENTIAL_FILES.some((file) => path === `${HOME_DIR}/${file.path}`);
