/**
 * Guesses the shape of the JSON that a skill expects from a server, from the keys that its code reads. It matches text
 * line by line and parses nothing: a wrong guess only makes a simulated response less convincing.
 */
import { KB } from '../../../units.ts';

/** For a list, `keys` are those of its items. */
export interface Shape {
  keys: Map<string, Shape>;
  isList?: boolean;
  /** The literals that the code compares this value with. */
  comparedWith: (string | number)[];
}

const MAX_SOURCE_LENGTH = 512 * KB;
const MAX_LINE_LENGTH = 240;
const MAX_KEYS = 400;

/** One step into a value: `["key"]`, `.get("key", default)`, an index, or `.key`, which a bracket makes a call. */
const STEP =
  /(?:\?\.)?\[['"](?<key>[\w-]+)['"]\]|\.get\(['"](?<got>[\w-]+)['"](?:, ?(?<fallback>[^()]{0,40}))?\)|(?:\?\.)?(?<index>\[-?\d*\])|\??\.(?<member>[A-Za-z_]\w*)(?<call>\()?/y;
/** Where a chain of steps starts: at a variable, at the result of a call, or in a filter of jq. */
const CHAIN_START =
  /(?<![\w$.])(?<variable>[A-Za-z_$][\w$]*)(?=[.[?])|\)(?=[.[?])|(?<filter>\bjq (?:-\w+ )*['"]?)(?=\.)/g;
/** In `a.b`, `b` is a key of a response only if `a` has one of these names, or was taken from a response. */
const RESPONSE_VARIABLE =
  /^(data|json|body|payload|res|resp|response|result|reply|answer|\w+(Data|Json|Response|Result))$/;
const OTHER_VARIABLE = /^(os|process|sys|args|argv|opts|options|env|environ|config|cfg|headers|params|kwargs)$/;
const LIST_METHOD = /^(map|forEach|filter|flatMap|find|some|every|reduce|sort)$/;
const ASSIGNMENT = /([\w$]+) ?= ?\(?$/;
const LOOP = /\bfor ?\(?(?:const |let |\w+, ?)?([\w$]+) (?:in|of) (?:enumerate)?\(?$/;
const COMPARISON = /^ ?(?:[!=]==?|(?:not )?in) ?[([{]?(?:['"]([\w -]+)['"]|(\d+))/;

const createShape = (): Shape => ({ keys: new Map(), comparedWith: [] });

class ShapeReader {
  readonly root = createShape();
  /** The part of a response that each variable holds. */
  readonly #variables = new Map<string, Shape>();
  #keysLeft = MAX_KEYS;

  readLine(line: string): void {
    if (/^\s*(export )?(async )?(def|function) /.test(line)) this.#variables.clear();
    const [, compared = '', rest = ''] = /\b(?:if|while) \(?([\w$]+)( .*)/.exec(line) ?? [];
    this.#readComparison(this.#variables.get(compared), rest);
    const [, item, list = ''] = /\bfor ?\(?(?:const |let )?([\w$]+) (?:in|of) ([\w$]+)[:)\]]/.exec(line) ?? [];
    const shape = this.#variables.get(list);
    if (item && shape) this.#variables.set(item, Object.assign(shape, { isList: true }));
    const assigned = /^\s*(?:const |let |var )?([\w$]+) ?=[^=]/.exec(line)?.[1];
    const previous = this.#variables.get(assigned ?? '');
    let end = 0;
    for (const { 0: text, index, groups: { variable = '', filter } = {} } of line.matchAll(CHAIN_START)) {
      if (index < end || OTHER_VARIABLE.test(variable)) continue;
      const known = this.#variables.get(variable);
      const hasMembers = Boolean(known || filter) || RESPONSE_VARIABLE.test(variable);
      const chain = this.#readSteps(known ?? this.root, line, index + text.length, hasMembers);
      end = chain.end;
      if (chain.shape !== (known ?? this.root)) this.#readUse(chain.shape, line.slice(0, index), line.slice(end));
    }
    if (assigned && this.#variables.get(assigned) === previous) this.#variables.delete(assigned);
  }

  #readSteps(start: Shape, line: string, position: number, hasMembers: boolean): { shape: Shape; end: number } {
    let [shape, end] = [start, position];
    for (STEP.lastIndex = end; this.#keysLeft > 0; end = STEP.lastIndex) {
      const { key, got, fallback, index, member, call } = STEP.exec(line)?.groups ?? {};
      const isListUse = index || fallback?.startsWith('[') || (call && LIST_METHOD.test(String(member)));
      const name = key ?? got ?? (hasMembers && !call && member !== 'length' ? member : undefined);
      if (name) {
        if (!shape.keys.has(name)) this.#keysLeft--;
        const child = shape.keys.get(name) ?? createShape();
        shape.keys.set(name, child);
        shape = child;
      }
      if (isListUse && shape !== this.root) shape.isList = true;
      if (!name && !index) break;
    }
    return { shape, end };
  }

  /** Learns from the text around a chain: what it is assigned to, compared with, or replaced by if it is missing. */
  #readUse(shape: Shape, before: string, after: string): void {
    const item = LOOP.exec(before)?.[1] ?? /^\??\.\w+\(\(?([\w$]+)[^=]{0,20}=>/.exec(after)?.[1];
    if ((item && !/^\.(items|keys|values|split)/.test(after)) || /^ ?(or|\|\||\?\?) ?\[\]/.test(after))
      shape.isList = true;
    const variable = item ?? ASSIGNMENT.exec(before)?.[1];
    if (variable) this.#variables.set(variable, shape);
    this.#readComparison(shape, after);
  }

  #readComparison(shape: Shape | undefined, text: string): void {
    const [, word, number] = COMPARISON.exec(text) ?? [];
    if (word ?? number) shape?.comparedWith.push(word ?? Number(number));
  }
}

/** `sources` are texts of code or commands, of which the first matter most. */
export function inferExpectedShape(sources: string[]): Shape {
  const reader = new ShapeReader();
  const lines = sources.join('\nfunction \n').slice(0, MAX_SOURCE_LENGTH).split('\n');
  for (const line of lines) if (line.length <= MAX_LINE_LENGTH) reader.readLine(line);
  return reader.root;
}
