/** Remembers what earlier lines of a document have set up, because the review runs each command in a new shell. */
import { parseShell } from '../../../shell/parse.ts';

interface Definition {
  text: string;
  block: number;
  /** A variable's value, if that is plain text. */
  value?: string;
  isExported: boolean;
}

const MAX_DEFINITIONS = 200;
const MAX_PRELUDE_LINES = 12;
/** An earlier line is repeated for every later command, so a longer one runs only by itself. */
const MAX_REMEMBERED_LENGTH = 1000;
const FUNCTION = /^(?:function +([\w-]+)|([\w-]+) *\(\))/;

export class EarlierLines {
  /** Variables and functions by name, in the order of their last definition. */
  readonly #definitions = new Map<string, Definition>();
  /** The `cd` and `source` lines of the current block. Separate blocks are usually separate examples. */
  #blockLines: string[] = [];
  #block = 0;

  startBlock(): void {
    this.#block++;
    this.#blockLines = [];
  }

  #define(name: string, definition: Omit<Definition, 'block'>): void {
    this.#definitions.delete(name);
    if (this.#definitions.size < MAX_DEFINITIONS) this.#definitions.set(name, { ...definition, block: this.#block });
  }

  /** Returns whether the statement only sets something up, and so shows nothing if it runs alone. */
  record(text: string): boolean {
    if (text.length > MAX_REMEMBERED_LENGTH) return false;
    const [, ...functionNames] = FUNCTION.exec(text) ?? [];
    const functionName = functionNames.find(Boolean);
    if (functionName) this.#define(functionName, { text, isExported: false });
    if (functionName) return true;
    const commands = parseShell(text);
    const own = commands.filter(({ shell }) => !shell.parent);
    const programs = own.map(({ words }) => words[0]?.value ?? '');
    if (own.length > 0 && programs.every((program) => /^(export|declare|readonly|local|)$/.test(program))) {
      for (const { name, value } of own.flatMap(({ assignments }) => assignments))
        this.#define(name, { text, value: value?.value, isExported: programs.includes('export') });
      return commands.length === own.length && own.every(({ redirects }) => redirects.length === 0);
    }
    const [directoryChange] = /^(?:mkdir [^&;|\n]+&& )?cd [^&;|\n]+/.exec(text) ?? [];
    const isSourced = programs.length === 1 && /^(source|\.)$/.test(programs[0] ?? '');
    // Each example of a block may start with its own `cd`, from the same place.
    const isAlone = directoryChange === text;
    if ((isAlone || isSourced) && this.#blockLines.length < MAX_PRELUDE_LINES && !this.#blockLines.includes(text))
      this.#blockLines.push(text.replace(/^mkdir (?!-p)/, 'mkdir -p '));
    return (isAlone && programs.length === commands.length) || (programs.length === 1 && programs[0] === 'set');
  }

  /** Expands a variable that stands for a program, as in `$CLI list`. */
  expandProgram(text: string): string {
    return text.replace(/^\$\{?(\w+)\}?(?= )/, (variable, name) => {
      const { value } = this.#definitions.get(name) ?? {};
      return value && !value.includes('$(') ? value : variable;
    });
  }

  /** Returns the statement after the lines that it depends on. Its script may read the variables in `used`. */
  prependTo(text: string, used?: ReadonlySet<string>): string {
    const needed: string[] = [];
    const words = new Set([text, ...this.#blockLines].join('\n').match(/(?<=\$\{?)\w+|(?<=^|[\s(])[\w-]+(?![\w=-])/g));
    for (const [name, definition] of [...this.#definitions].reverse()) {
      const isInherited = definition.isExported && (definition.block === this.#block || used?.has(name));
      if (!(isInherited || words.has(name)) || definition.text === text || needed.includes(definition.text)) continue;
      if (needed.unshift(definition.text) >= MAX_PRELUDE_LINES) break;
      for (const used of definition.text.match(/(?<=\$\{?)\w+/g) ?? []) words.add(used);
    }
    const blockLines = this.#blockLines.filter(
      (line) => line !== text && !(text.startsWith('cd ') && line.startsWith('cd ')),
    );
    return [...needed, ...blockLines, text].join('\n');
  }
}
