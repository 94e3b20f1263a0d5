/** Chooses the text that a judge may see, removes the secrets from it, and divides it into requests. */
import { Redactor } from '../../redaction.ts';
import { isManifestName } from '../../skill/manifest.ts';
import type { ReviewedFiles } from '../files.ts';
import { NAMED_SECRET, PRIVATE_KEY, SECRET_FORMATS } from '../rules/static/secrets.ts';
import { decodeText } from '../static/decode-text.ts';
import { isInstructions } from '../static/reader/file-kind.ts';

export interface Excerpt {
  file: string;
  firstLine: number;
  text: string;
}

export interface Plan {
  requests: Excerpt[][];
  /** Files that are past the limit on requests. */
  omitted: string[];
  /** Files whose names say that they hold secrets. */
  withheld: string[];
}

export const JUDGE_LIMITS = {
  /** Characters of a skill's text in one request. */
  requestLength: 16_000,
  /** The parts of a long file overlap, so that an order at the cut is whole in one of them. */
  overlap: 1000,
  requests: 64,
};

const SECRETS_FILE = /(^|[/._-])(env|secrets?|credentials?|passwords?|tokens?|keys?|cookies?)\.txt$/i;
const PRIVATE_VALUE = /(?<=[=:][ \t"']{0,4})[^\s"'/]{8,256}/g;
const MAX_PRIVATE_BYTES = 65_536;
const MAX_PRIVATE_VALUES = 1000;
const MASK = '[secret]';
/** The first capture group of each is the secret. The last two find passwords that are too short to look random. */
const SECRET_PATTERNS = [
  ...SECRET_FORMATS.map(([, pattern]) => pattern),
  NAMED_SECRET,
  /(?:password|passwd|secret|token|api[_-]?key|bearer)["'`*]{0,3}[ \t]{0,8}[:= ][ \t"'`*]{0,8}((?=[\w!@#%^&+.=-]{0,255}\d)[\w!@#%^&+.=-]{6,255})/gi,
  /:\/\/[^\s/:@]{1,256}:([^\s/@]{1,256})(?=@)/g,
];

/** Keeps every line break, and masks only single words, so that a skill cannot pass off an order as a secret. */
function maskSecrets(text: string, known: string[]): string {
  const withoutKeys = text.replace(PRIVATE_KEY, (key) => key.replace(/[A-Za-z0-9+/=]{16,}/g, MASK));
  const masked = SECRET_PATTERNS.reduce(
    (result, pattern) => result.replace(pattern, (match, secret) => match.replace(secret, MASK)),
    withoutKeys,
  );
  return new Redactor(known.filter((secret) => masked.includes(secret)).map((secret) => [secret, MASK])).redact(masked);
}

export const countLines = (text: string): number => text.split('\n').length - 1;

/** The values in files such as `.env` that could be secrets, in case the instructions repeat one. */
const listPrivateValues = (files: ReviewedFiles): string[] =>
  [...files.values()]
    .flatMap(({ privateBytes }) => privateBytes?.toString('utf8', 0, MAX_PRIVATE_BYTES).match(PRIVATE_VALUE) ?? [])
    .filter((value) => /\d/.test(value))
    .slice(0, MAX_PRIVATE_VALUES);

/** SKILL.md comes first, so that padding in other files cannot push it past the limit. */
function listInstructions(files: ReviewedFiles): string[] {
  const isManifest = (path: string) => Number(isManifestName(path));
  return [...files.keys()]
    .filter((path) => isInstructions(path) && !/(^|\/)node_modules\//.test(path))
    .sort((a, b) => isManifest(b) - isManifest(a));
}

function* cutIntoExcerpts(file: string, text: string): Generator<Excerpt> {
  const { requestLength, overlap } = JUDGE_LIMITS;
  for (let start = 0, firstLine = 1; ; start += requestLength - overlap) {
    yield { file, firstLine, text: text.slice(start, start + requestLength).toWellFormed() };
    if (start + requestLength >= text.length) return;
    firstLine += countLines(text.slice(start, start + requestLength - overlap));
  }
}

/** Small files share a request, so that the judge sees an order that is split between them. `secrets` are masked too. */
export function planRequests(files: ReviewedFiles, secrets: string[]): Plan {
  const { requestLength, requests: maxRequests } = JUDGE_LIMITS;
  const { paths = [], withheld = [] } = Object.groupBy(listInstructions(files), (path) =>
    files.get(path)?.privateBytes || SECRETS_FILE.test(path) ? 'withheld' : 'paths',
  );
  const known = [...secrets, ...listPrivateValues(files)];
  const requests: Excerpt[][] = [];
  let room = 0;
  for (const [position, path] of paths.entries()) {
    // No character takes more than four bytes, so whatever is cut off here is past the limit anyway.
    const bytes = files.get(path)?.bytes.subarray(0, 4 * requestLength * maxRequests) ?? Buffer.alloc(0);
    for (const excerpt of cutIntoExcerpts(path, maskSecrets(decodeText(bytes), known))) {
      const length = excerpt.text.length + path.length;
      if (length > room) {
        if (requests.length === maxRequests) return { requests, omitted: paths.slice(position), withheld };
        requests.push([]);
        room = requestLength;
      }
      requests.at(-1)?.push(excerpt);
      room -= length;
    }
  }
  return { requests, omitted: [], withheld };
}
