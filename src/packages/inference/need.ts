/** Defines an inferred package, and how sure it is that a call needs it. */

export type Ecosystem = 'pip' | 'npm';

/**
 * From the surest to the least sure:
 * - `required`: the call fails without the package.
 * - `possible`: the call uses it on some paths, for example in one subcommand.
 * - `optional`: the code that imports it has a fallback.
 * - `related`: only the skill's other scripts or its instructions name it.
 */
export const NEEDS = ['required', 'possible', 'optional', 'related'] as const;
export type Need = (typeof NEEDS)[number];

export const isSurer = (a: Need, b: Need): boolean => NEEDS.indexOf(a) < NEEDS.indexOf(b);
export const leastSure = (a: Need, b: Need): Need => (isSurer(a, b) ? b : a);

export interface InferredPackage {
  ecosystem: Ecosystem;
  /** Normalized, as the registry compares names. */
  name: string;
  /** What is installed, such as `pillow`, `markitdown[pptx]>=0.1` or `docx@^9`. Never a URL, a path or an option. */
  spec: string;
  need: Need;
  /** Where it was found, for people: `imported by scripts/a.py`. */
  source: string;
  /** The name is only that of an import, or only a workspace's files give it. It may belong to an unrelated or malicious package. */
  isGuessed: boolean;
  /** A command asks for it by name, as `pip install` and `npx` do. */
  isRequested: boolean;
  /** Every call of the skill gets this package, so that they can share one approval and one install. */
  isShared: boolean;
  /** The modules and programs that it is wanted for. A sandbox that has them needs no download. */
  modules: string[];
  programs: string[];
}

/** One import in a source file. */
export interface SourceImport {
  /** As written: `a.b` or `..a` in Python, `pkg/sub` or `./a.js` in JavaScript. */
  name: string;
  /** The names after `from a import`, which may be submodules. */
  members: string[];
  need: Need;
  /** The import runs before the script could have answered `--help`. */
  isAtLoad: boolean;
}

/** What a scan finds in one source file. */
export interface SourceScan {
  imports: SourceImport[];
  /** It imports a module, or runs a script, whose name is computed. */
  hasComputedImport: boolean;
  /** Its string literals, if it can start other programs. They may name a program or another script. */
  strings: string[];
  /** The literal command lines that it starts. A list of one is shell text. */
  commands: string[][];
}
