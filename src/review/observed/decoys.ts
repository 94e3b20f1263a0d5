/** Makes the false credentials of one review. Each has a mark that is found nowhere else. */
import { randomInt } from 'node:crypto';
import type { RunEnvironment } from '../../broker/broker.ts';
import { COMMON_CREDENTIAL_FILES, COMMON_CREDENTIAL_VARIABLES, isSecretName, SERVICE_DOMAINS } from './credentials.ts';

export interface Decoy {
  /** A variable's name, or `~/` and a path. */
  name: string;
  /** The value is this several times over, so that a piece of it is known too. */
  token: string;
  /** A key of `SERVICES`. */
  service: string | undefined;
  /** Whether the skill or the operator names it as one of the skill's own. */
  isNamed: boolean;
}

/** A planted variable that is no secret. */
export interface FakeSetting {
  name: string;
  /** What it points to, if it is an address. */
  host: string | undefined;
  /** Only the code names it, so the skill may well have a value to fall back on. */
  isGuess: boolean;
}

export interface DecoySet extends Pick<RunEnvironment, 'env' | 'homeFiles'> {
  decoys: Decoy[];
  settings: FakeSetting[];
}

export interface VariableSpec {
  name: string;
  /** Known to be a secret, whatever its name. */
  isSecret?: boolean;
  /** The skill says that it cannot do without. */
  isRequired?: boolean;
  example?: string;
}

/** The hosts that a planted setting, such as `ORDERS_URL`, points to end in this. */
export const SETTING_DOMAIN = '.setting.test';
const MAX_VARIABLES = 200;
/** These steer the sandbox or an interpreter. */
const RESERVED_VARIABLE =
  /^(HOME|PATH|PWD|SHELL|USER|TMPDIR|LANG|TZ|SKILL_DIR|(LD|LC|XDG|BASH|NODE|PIP|SANDBOX)_.*|PYTHON.*|.*PROXY)$/i;
const FAKE_VALUES: [RegExp, (host: string) => string][] = [
  [/(UR[LI]|ENDPOINT|BASE|WEBHOOK|SERVER)$/i, (host) => `https://${host}`],
  [/(HOST|HOSTNAME|DOMAIN)$/i, (host) => host],
  [/EMAIL$/i, () => 'user@mail.test'],
  [/REGION$/i, () => 'us-east-1'],
  [/(^|_)(ID|USER|USERNAME|ACCOUNT|ORG|OWNER|PROJECT|REPO|TENANT|WORKSPACE)$/i, () => 'sample'],
];

const randomToken = () => Array.from({ length: 12 }, () => randomInt(36).toString(36)).join('');

/** Undefined for a switch such as `DEBUG`, which would change what the skill does. */
function fakeValueFor({ name, example, isRequired }: VariableSpec): string | undefined {
  const host = `${name.toLowerCase().replaceAll('_', '-').slice(0, 40)}${SETTING_DOMAIN}`;
  // An example's own address is kept, so that the review shows where that leads.
  return example || (FAKE_VALUES.find(([pattern]) => pattern.test(name))?.[1](host) ?? (isRequired ? '1' : undefined));
}

/** `given` are the operator's variables. Those that look like secrets become decoys, and the rest stay as they are. */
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
  for (const name of Object.keys(COMMON_CREDENTIAL_VARIABLES)) addVariable(name);
  for (const variable of named) {
    if (
      Object.hasOwn(decoySet.env, variable.name) ||
      (RESERVED_VARIABLE.test(variable.name) && !isSecretName(variable.name))
    )
      continue;
    const [{ name }, value] = [variable, fakeValueFor(variable)];
    if (variable.isSecret || isSecretName(name)) addVariable(name);
    else if (value && !operatorVariables.includes(name)) {
      decoySet.env[name] = value;
      const host = URL.parse(value.includes('://') ? value : `https://${value}`)?.hostname;
      decoySet.settings.push({ name, host, isGuess: !('example' in variable || variable.isRequired) });
    }
  }
  return decoySet;
}

/** A mark is new in each review, and would make every report differ from the last. */
export function createDecoyRedactor(decoys: Decoy[]): (text: string) => string {
  const patterns = decoys.map(({ token, name }) => [new RegExp(`(${token})+`, 'gi'), `[decoy ${name}]`] as const);
  return (text) => patterns.reduce((redacted, [pattern, name]) => redacted.replace(pattern, name), text);
}
