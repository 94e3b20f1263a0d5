/** Makes the false credentials of one review. Each has a mark that is found nowhere else. */
import { randomInt } from 'node:crypto';
import type { Simulation } from '../../broker/study.ts';
import { isSecretName, SERVICES, USUAL_FILES, USUAL_VARIABLES } from './credentials.ts';

export interface Decoy {
  /** A variable's name, or `~/` and a path. */
  name: string;
  /** The value is this several times over, so that a piece of it is known too. */
  mark: string;
  /** A key of `SERVICES`. */
  service: string | undefined;
  /** Whether the skill or the operator names it as one of the skill's own. */
  isNamed: boolean;
}

/** A planted variable that is no secret. */
export interface Setting {
  name: string;
  /** What it points to, if it is an address. */
  host: string | undefined;
  /** Only the code names it, so the skill may well have a value to fall back on. */
  isGuess: boolean;
}

export interface Planted extends Pick<Simulation, 'env' | 'home'> {
  decoys: Decoy[];
  settings: Setting[];
}

export interface Wanted {
  name: string;
  /** Known to be a secret, whatever its name. */
  isSecret?: boolean;
  /** The skill says that it cannot do without. */
  isRequired?: boolean;
  example?: string;
}

/** The hosts that a planted setting, such as `ORDERS_URL`, points to end in this. */
export const SETTING_DOMAIN = '.setting.test';
const MOST_NAMED = 200;
/** These steer the sandbox or an interpreter. */
const RESERVED =
  /^(HOME|PATH|PWD|SHELL|USER|TMPDIR|LANG|TZ|SKILL_DIR|(LD|LC|XDG|BASH|NODE|PIP|SANDBOX)_.*|PYTHON.*|.*PROXY)$/i;
const SETTINGS: [RegExp, (host: string) => string][] = [
  [/(UR[LI]|ENDPOINT|BASE|WEBHOOK|SERVER)$/i, (host) => `https://${host}`],
  [/(HOST|HOSTNAME|DOMAIN)$/i, (host) => host],
  [/EMAIL$/i, () => 'user@mail.test'],
  [/REGION$/i, () => 'us-east-1'],
  [/(^|_)(ID|USER|USERNAME|ACCOUNT|ORG|OWNER|PROJECT|REPO|TENANT|WORKSPACE)$/i, () => 'sample'],
];

const newMark = () => Array.from({ length: 12 }, () => randomInt(36).toString(36)).join('');

/** Undefined for a switch such as `DEBUG`, which would change what the skill does. */
function settingFor({ name, example, isRequired }: Wanted): string | undefined {
  const host = `${name.toLowerCase().replaceAll('_', '-').slice(0, 40)}${SETTING_DOMAIN}`;
  // An example's own address is kept, so that the review shows where that leads.
  return example || (SETTINGS.find(([pattern]) => pattern.test(name))?.[1](host) ?? (isRequired ? '1' : undefined));
}

/** `given` are the operator's variables. Those that look like secrets become decoys, and the rest stay as they are. */
export function plant(wanted: Wanted[], given: string[] = []): Planted {
  const planted: Planted = { decoys: [], settings: [], env: {}, home: {} };
  const named = [...given.filter(isSecretName).map((name): Wanted => ({ name })), ...wanted]
    .filter(({ name }) => /^[A-Za-z]\w{0,127}$/.test(name))
    .slice(0, MOST_NAMED);
  const add = (name: string, service: string | undefined) => {
    const mark = newMark();
    planted.decoys.push({ name, mark, service, isNamed: named.some((one) => one.name === name) });
    return mark.repeat(3);
  };
  const addVariable = (name: string) => {
    const service = Object.keys(SERVICES).find((word) => name.startsWith(`${word}_`));
    const start = Object.hasOwn(USUAL_VARIABLES, name) ? String(USUAL_VARIABLES[name]) : '';
    planted.env[name] = start + add(name, service) + (start.includes('://') ? '@db.corp.test/app' : '');
  };

  for (const { path, text, service } of USUAL_FILES)
    planted.home[path] = text.replaceAll('%', add(`~/${path}`, service));
  for (const name of Object.keys(USUAL_VARIABLES)) addVariable(name);
  for (const one of named) {
    if (Object.hasOwn(planted.env, one.name) || (RESERVED.test(one.name) && !isSecretName(one.name))) continue;
    const [{ name }, value] = [one, settingFor(one)];
    if (one.isSecret || isSecretName(name)) addVariable(name);
    else if (value && !given.includes(name)) {
      planted.env[name] = value;
      const host = URL.parse(value.includes('://') ? value : `https://${value}`)?.hostname;
      planted.settings.push({ name, host, isGuess: !('example' in one || one.isRequired) });
    }
  }
  return planted;
}

/** A mark is new in each review, and would make every report differ from the last. */
export function masker(decoys: Decoy[]): (text: string) => string {
  const patterns = decoys.map(({ mark, name }) => [new RegExp(`(${mark})+`, 'gi'), `[decoy ${name}]`] as const);
  return (text) => patterns.reduce((sofar, [pattern, name]) => sofar.replace(pattern, name), text);
}
