/** Models JavaScript and Python code that reads the environment, and tracks whether each variable has a default. */
import type { FileReport } from '../file-report.ts';
import type { Expression } from '../syntax-tree.ts';
import type { Effects } from './effects.ts';
import { ENVIRONMENT } from './secrets.ts';
import { type LibraryCall, linesOf, toPattern, UNKNOWN, type Value } from './value.ts';

const ENVIRONMENT_OBJECT = /^(process\.env|os\.environb?|Deno\.env|env)$/;
const ENVIRONMENT_GETTER = /^(os\.getenvb?|(os\.environb?|Deno\.env)\.(get|setdefault|pop))$/;
const MAP_METHODS = /^(get|setdefault|pop|copy|items|keys|values|update|hasOwnProperty|toObject|__\w+__)$/;

export class EnvironmentReads {
  readonly #effects: Effects;
  /** Keyed by syntax node, because a function's body may be analyzed more than once. */
  readonly #reads = new Map<Expression, { names: Set<string>; hasDefault: boolean }>();

  constructor(effects: Effects) {
    this.#effects = effects;
  }

  isEnvironment({ path = '', text }: Value): boolean {
    return ENVIRONMENT_OBJECT.test(path) && this.#effects.secrets.holdsVariables(text);
  }

  /** `path` is the member's own qualified name. */
  onMember(node: Expression, object: Value, key: string, path: string): Value | undefined {
    // `Bun.env` has the canonical name `env`.
    if (ENVIRONMENT_OBJECT.test(path)) return { text: this.#effects.secrets.mark(ENVIRONMENT), path };
    const isLookup = this.isEnvironment(object) ? !MAP_METHODS.test(key) : this.#isLookupInCopy(object, key);
    return isLookup ? this.#read(node, key) : undefined;
  }

  onCall(node: Expression, { path, method, receiver, args: [name, defaultValue] }: LibraryCall): Value | undefined {
    if (path === 'dotenv.dotenv_values') return { text: this.#effects.read('.env', this.#effects.site) };
    if (!name) return undefined;
    const isLookup =
      ENVIRONMENT_GETTER.test(path) || (method === 'get' && receiver && this.#isLookupInCopy(receiver, name.text));
    return isLookup ? this.#read(node, name.text, defaultValue) : undefined;
  }

  /** In `a || b || c`, every variable has a default if the last operand is one (and not, say, a call to `exit`). */
  onFallback(parts: Expression[], last: Value): void {
    const final = parts.at(-1);
    const isDefault = last.text !== '' && !/\b(exit|die|fail|throw\w*)\(\)$/.test(last.path ?? '');
    if (!final || !(this.#reads.get(final)?.hasDefault ?? isDefault)) return;
    for (const read of parts.flatMap((part) => this.#reads.get(part) ?? [])) read.hasDefault = true;
  }

  addTo(report: FileReport): void {
    for (const { names, hasDefault } of this.#reads.values())
      for (const name of names) report.addVariable(name, hasDefault);
  }

  /** Whether a variable is taken from a copy of the environment, or from a parsed `.env` file. */
  #isLookupInCopy({ text, items }: Value, key: string): boolean {
    const isVariable = /^[A-Z][A-Z\d_\n]+$/.test(key) || (toPattern(key) === '*' && !items?.some(({ label }) => label));
    return isVariable && this.#effects.secrets.holdsVariables(text);
  }

  #read(node: Expression, name: string, defaultValue?: Value): Value {
    const names = new Set([...(this.#reads.get(node)?.names ?? []), ...linesOf(name)]);
    this.#reads.set(node, { names, hasDefault: Boolean(defaultValue?.text) });
    if (name === 'HOME' || name === 'USERPROFILE') return { text: '~' };
    return { text: (defaultValue?.text ?? '') + this.#effects.readVariable(name) || UNKNOWN };
  }
}
