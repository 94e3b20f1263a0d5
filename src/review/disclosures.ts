/**
 * Answers what a skill's instructions tell their reader. A risky action that they state openly is the reader's to weigh,
 * and gets a lower severity than the same action done in silence. The skill's author writes them, so they never remove a
 * finding.
 */
import { posix } from 'node:path';
import type { Skill } from '../skill/skill.ts';
import { KB, MB } from '../units.ts';
import { registrableName } from './services.ts';
import { decodeText } from './static/decode-text.ts';

const MAX_LENGTH = { file: 256 * KB, all: 2 * MB };
/** Front matter and inline commands run or load by themselves, and a comment is not displayed. */
const UNREAD_TEXT = /^--- *\n[\s\S]*?\n---|!`[^`\n]*`|<!--[\s\S]*?(-->|$)/g;
/** A top-level heading is left out, because a comment in a block of code looks the same. */
const HEADING = /^(?=#{2,6} )/m;

export class Disclosures {
  readonly description: string;
  readonly #sections: string[];
  readonly #text: string;

  constructor(description: string, documents: string[]) {
    this.description = description;
    this.#sections = documents.flatMap((text) =>
      text
        .replace(/[^\S\n]/g, ' ')
        .replace(UNREAD_TEXT, '')
        .split(HEADING),
    );
    this.#text = [description, ...this.#sections].join('\n');
  }

  /** What one of the skill's `scripts` does must be said in the description, or in a section that names the script. */
  mentions(text: string, scripts: string[] = []): boolean {
    if (scripts.length === 0) return this.#text.includes(text);
    const namesScript = (section: string) => scripts.some((script) => section.includes(posix.basename(script)));
    return [this.description, ...this.#sections.filter(namesScript)].some((section) => section.includes(text));
  }

  /** Whether they spell out `host`, or the domain whose web site or API it is. */
  spellsHost(host: string): boolean {
    const domain = host.replace(/^(www|api[\w-]*|uploads?)\.(?=.*\.)/, '');
    return new RegExp(`(?<![\\w-])${RegExp.escape(domain)}(?![\\w-]|\\.\\w)`, 'i').test(this.#text);
  }

  /** Whether a sentence has the name of the host's owner as a proper noun, as in "checks them with Crossref". */
  namesOwnerOf(host: string): boolean {
    const name = registrableName(host);
    if (!/^[a-z]\w{2,}$/.test(name)) return false;
    const uses = this.#text.matchAll(new RegExp(`(?<=\\b[a-z]+,? |\\p{sc=Han} ?)(?i:${name})\\b`, 'gu'));
    return uses.some(([word]) => /^[A-Z]/.test(word));
  }
}

export function readDisclosures({ manifest, snapshot }: Skill): Disclosures {
  const files = [...snapshot.files].filter(([path]) => /\.md$/i.test(path) && !path.includes('node_modules/'));
  const documents: string[] = [];
  let length = 0;
  for (const [, { bytes }] of files.sort(([a], [b]) => a.split('/').length - b.split('/').length)) {
    const text = decodeText(bytes.subarray(0, MAX_LENGTH.file));
    length += text.length;
    if (length > MAX_LENGTH.all) break;
    documents.push(text);
  }
  return new Disclosures(manifest.description ?? '', documents);
}
