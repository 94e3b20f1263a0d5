/**
 * Holds the skill's own scripts and instructions, so that the analysis of one file can follow its imports, and can ask
 * what the instructions say of it.
 */
import { posix } from 'node:path';
import { isManifestName } from '../../../../skill/manifest.ts';
import { Disclosures } from '../../../disclosures.ts';
import { decodeText } from '../../decode-text.ts';
import type { Language } from '../syntax-tree.ts';
import { escapeMarkers, toPattern } from './value.ts';

const JAVASCRIPT_ENDINGS = ['', '.js', '.ts', '.mjs', '.cjs', '.mts', '.tsx', '/index.js', '/index.ts'];

/** A manifest declares hosts in its front matter, but what it says there in a hook is not addressed to the reader. */
const HOOKS = /^hooks:.*(\n[ \t].*)*/m;

export class SkillFiles {
  #disclosures?: Disclosures;
  readonly #sources = new Map<string, Buffer>();
  /** The first path that ends with each key, such as `lib/api.py` under both `api.py` and `lib/api.py`. */
  readonly #byEnding = new Map<string, string>();

  add(path: string, source: Buffer): void {
    this.#sources.set(path, source);
    const parts = path.split('/');
    for (const index of parts.keys()) {
      const ending = parts.slice(index).join('/');
      if (!this.#byEnding.has(ending)) this.#byEnding.set(ending, path);
    }
  }

  has(path: string): boolean {
    return this.#sources.has(path);
  }

  get disclosures(): Disclosures {
    if (this.#disclosures) return this.#disclosures;
    const paths = [...this.#sources.keys()];
    const fields = paths.filter(isManifestName).map((path) => {
      const text = this.sourceOf(path);
      return (/\.md$/i.test(path) ? (/^---\n([\s\S]*?)\n---/.exec(text)?.[1] ?? '') : text).replace(HOOKS, '');
    });
    const documents = paths.filter((path) => /\.md$/i.test(path)).map((path) => this.sourceOf(path));
    this.#disclosures = new Disclosures(fields.join('\n'), documents);
    return this.#disclosures;
  }

  sourceOf(path: string): string {
    return escapeMarkers(decodeText(this.#sources.get(path) ?? Buffer.alloc(0)));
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

/** The reader process serves one review, and is sent these files before it analyzes any file. */
export const skillFiles = new SkillFiles();
