/** Holds the skill's own scripts, so that the analysis of one file can follow its imports into the others. */
import { posix } from 'node:path';
import type { Language } from '../syntax-tree.ts';
import { escapeMarkers, toPattern } from './value.ts';

const JAVASCRIPT_ENDINGS = ['', '.js', '.ts', '.mjs', '.cjs', '.mts', '.tsx', '/index.js', '/index.ts'];

export class SkillModules {
  readonly #sources = new Map<string, Uint8Array>();
  /** The first path that ends with each key, such as `lib/api.py` under both `api.py` and `lib/api.py`. */
  readonly #byEnding = new Map<string, string>();

  add(path: string, source: Uint8Array): void {
    this.#sources.set(path, source);
    const parts = path.split('/');
    for (const index of parts.keys()) {
      const ending = parts.slice(index).join('/');
      if (!this.#byEnding.has(ending)) this.#byEnding.set(ending, path);
    }
  }

  sourceOf(path: string): string {
    return escapeMarkers(new TextDecoder().decode(this.#sources.get(path)).replaceAll('\r\n', '\n'));
  }

  /** Finds the file that `importer` means by an import. */
  resolveImport(language: Language, name: string, importer: string): string | undefined {
    const folder = posix.dirname(importer);
    if (language === 'javascript') {
      const path = posix.join(folder, name);
      const candidates = [...JAVASCRIPT_ENDINGS.map((ending) => path + ending), path.replace(/js$/, 'ts')];
      return name.startsWith('.') ? candidates.find((candidate) => this.#sources.has(candidate)) : undefined;
    }
    const path = name.replace(/^\.+/, '').replaceAll('.', '/');
    return this.#findNearest(`${path}.py`, folder) ?? this.#findNearest(`${path}/__init__.py`, folder);
  }

  /** Finds the script that a command names. The start of its path is usually a variable, so the name decides. */
  resolveScript(path: string, importer: string): string | undefined {
    return this.#findNearest(posix.basename(toPattern(path)), posix.dirname(importer));
  }

  /** Scripts often add folders to their search path, so a file may be anywhere. One beside the importer is preferred. */
  #findNearest(ending: string, folder: string): string | undefined {
    const beside = posix.join(folder, ending);
    return this.#sources.has(beside) ? beside : this.#byEnding.get(ending);
  }
}

/** The reader process serves one review, and is sent the skill's scripts before it analyzes any file. */
export const skillModules = new SkillModules();
