/**
 * Takes the credentials out of git's files, puts them back into what a skill has written, and masks them for a diff.
 * There is no I/O here, and all text has one Latin-1 character for each byte.
 */
import { type ConfigToken, parseConfig } from './config-syntax.ts';

/** `config`: a configuration file. `log`: lines that may quote a URL, as those of a reflog do. */
export type CredentialFormat = 'config' | 'log';

export interface HiddenText {
  visible: string;
  /** Puts the credentials back into the skill's version of `visible`. */
  restore(written: string): string;
}

const USER_INFO = /(?<=:\/\/)[^\s/]*@/g;
const SECRET_KEY =
  /token|passw|passphrase|pass$|pwd|secret|credential|authorization|bearer|cookie|extraheader|(api|access|private|auth|license)-?key|(^|-)(auth|key|pat)$/;
const KNOWN_TOKEN =
  /\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk-(ant|proj)-|hf_|npm_|AKIA|ATBB|AIza)[\w-]{16,}|\bsk-[a-zA-Z\d]{32,}/g;
/** Such as `?access_token=x`, `Authorization: x`, `--password x`, and a proxy's `user:password@host`. */
const SECRET_PHRASE =
  /(token|password|passwd|secret|api[_-]?key|authorization)["']?[ \t]{0,8}[=:][ \t]{0,8}[^\s$]|\bbearer [\w.~+/-]{8}|--(password|token) [^\s$]|sshpass -p|(^|[\s="])[\w.%-]{1,256}:[^\s/@{]{1,256}@[\w[]/i;
const MASK = '[hidden]';

/** Replaces the user info of each URL. Over SSH, a user's name without a password is part of the address, and stays. */
const replaceUserInfo = (text: string, replace: (userInfo: string) => string): string =>
  text.replace(USER_INFO, (userInfo: string, offset: number) => {
    const isSsh = /ssh(\+git)?:\/\/$/i.test(text.slice(Math.max(0, offset - 10), offset));
    return isSsh && !userInfo.includes(':') ? userInfo : replace(userInfo);
  });

const stripUserInfo = (text: string) => replaceUserInfo(text, () => '');
const hasToken = (text: string) => text.search(KNOWN_TOKEN) >= 0;

/** Whether the token would still hold a credential without the user info of its URLs. */
function isSecret({ kind, text, section, key, value }: ConfigToken): boolean {
  if (kind === 'space') return false;
  if (kind === 'header') return section === 'credential' || hasToken(text) || stripUserInfo(text) !== text;
  if (section === 'credential' || (section !== 'alias' && SECRET_KEY.test(key))) return true;
  // In a file with old Mac line ends, all later settings are part of one value.
  if (/\r(?!\n)/.test(text)) return true;
  const stripped = stripUserInfo(text);
  // Quotes or a continued line can split a URL, so that only the value shows its user info.
  if (stripped === text && stripUserInfo(value) !== value) return true;
  return [stripped, stripUserInfo(value)].some((each) => hasToken(each) || SECRET_PHRASE.test(each));
}

const joinText = (tokens: ConfigToken[]) => tokens.map(({ text }) => text).join('');
const toSectionId = ({ section, subsection }: ConfigToken) => JSON.stringify([section, subsection]);
const findOrigin = (url: string) => /^[a-z+]+:\/\/[^\s/]+(?=\/)/i.exec(url)?.[0];

/** An entry, a comment or a whole section that the skill sees as a comment. */
interface HiddenPart {
  first: ConfigToken;
  text: string;
  /** The header of the section that an entry is in. */
  header: string;
}

/** Gives each entry its user info back, if its URL still leads to the same host. A remote may have been renamed. */
function restoreUserInfo(tokens: ConfigToken[], stripped: ConfigToken[]): void {
  const entries = new Set(tokens.filter(({ kind }) => kind === 'entry'));
  const remaining = new Set(stripped);
  const restoreBy = (identify: (token: ConfigToken, value: string) => unknown[] | false) => {
    const toId = (token: ConfigToken, value: string) => JSON.stringify(identify(token, value));
    const candidates = Map.groupBy(entries, (entry) => toId(entry, entry.value));
    candidates.delete('false');
    for (const original of remaining) {
      const visible = stripUserInfo(original.value);
      const entry = candidates.get(toId(original, visible))?.shift();
      if (!entry) continue;
      const withUserInfo = () => String(findOrigin(original.value));
      const isSameValue = entry.value === visible;
      entry.text = isSameValue
        ? original.text
        : `${entry.key} = ${entry.value.replace(String(findOrigin(visible)), withUserInfo)}`;
      entries.delete(entry);
      remaining.delete(original);
    }
  };
  restoreBy((token, value) => [toSectionId(token), token.key, value]);
  restoreBy(({ section, key }, value) => section === 'remote' && [key, value]);
  // The new value is written without quotes, so it must need none.
  const isPlainUrl = (value: string) => /^https?:\/\/[\w.:-]+\/[\w./~%+-]*$/.test(value);
  restoreBy(
    (token, value) =>
      token.section === 'remote' && isPlainUrl(value) && [toSectionId(token), token.key, findOrigin(value)],
  );
}

/**
 * A part returns to its comment's place only if it means there what it meant before. Otherwise it goes to the end, under
 * its own header. So a skill can neither drop a credential nor move it to another host's section or into another value.
 */
function restoreConfig(written: string, parts: Map<string, HiddenPart>, stripped: ConfigToken[]): string {
  const [tokens, missing] = [parseConfig(written), new Map(parts)];
  // git may read an invalid line differently, so nothing is known about the places after it.
  const firstInvalid = tokens.findIndex(({ kind }) => kind === 'invalid');
  const understood = firstInvalid < 0 ? tokens : tokens.slice(0, firstInvalid);
  restoreUserInfo(understood, stripped);
  let isAtSectionEnd = firstInvalid < 0;
  for (const token of understood.toReversed()) {
    if (token.kind === 'header' || token.kind === 'entry') isAtSectionEnd = token.kind === 'header';
    const placeholder = token.text;
    const part = token.kind === 'comment' && missing.get(placeholder);
    if (!part) continue;
    const isSection = part.first.kind === 'header';
    if (isSection ? !isAtSectionEnd : toSectionId(part.first) !== toSectionId(token)) continue;
    token.text = part.text;
    missing.delete(placeholder);
    if (part.first.kind !== 'comment') isAtSectionEnd = isSection;
  }
  const rest = [...missing.values()].map(({ header, text }, index, all) => {
    const isInOpenSection = !header || all[index - 1]?.header === header;
    return `${isInOpenSection ? '' : `${header}\n`}${header && '\t'}${text}\n`;
  });
  // The empty line ends a value that the skill has left open with a backslash.
  return joinText(tokens) + (rest.length > 0 ? `\n\n${rest.join('')}` : '');
}

function hideInConfig(original: string): HiddenText {
  const [parts, stripped] = [new Map<string, HiddenPart>(), [] as ConfigToken[]];
  const tokens = parseConfig(original);
  let [visible, header] = ['', ''];
  for (let index = 0; index < tokens.length; index++) {
    const first = tokens[index] as ConfigToken;
    if (first.kind === 'header') header = first.text;
    const text = stripUserInfo(first.text);
    if (!isSecret(first) && (first.kind === 'entry' || text === first.text)) {
      if (text !== first.text) stripped.push(first);
      visible += text;
      continue;
    }
    const start = index;
    if (first.kind === 'header') {
      while (index + 1 < tokens.length && tokens[index + 1]?.kind !== 'header') index++;
      if (tokens[index]?.kind === 'space') index--;
    }
    const placeholder = `# hidden by the sandbox (${parts.size + 1})`;
    parts.set(placeholder, {
      first,
      text: joinText(tokens.slice(start, index + 1)),
      header: first.kind === 'header' ? '' : header,
    });
    // A header may share its line with the next one, which the comment must not swallow.
    visible += /^[ \t\r]*\n/.test(tokens[index + 1]?.text ?? '\n') ? placeholder : `${placeholder}\n`;
  }
  return { visible, restore: (written) => restoreConfig(written, parts, stripped) };
}

/** A line gets its credentials back only if it is unchanged. */
function hideInLog(original: string): HiddenText {
  const restore = (written: string) => {
    const originals = Map.groupBy(original.split('\n'), stripUserInfo);
    return written.replace(/[^\n]+/g, (line) => originals.get(line)?.pop() ?? line);
  };
  return { visible: stripUserInfo(original), restore };
}

export const hideCredentials = (format: CredentialFormat, original: string): HiddenText =>
  format === 'config' ? hideInConfig(original) : hideInLog(original);

/**
 * Masks the credentials in `text` that come from `original`, the user's version of the file. What a skill has added stays
 * readable, even if it looks like a credential, because a person must see it. Without `original`, all are masked.
 */
export function maskCredentials(format: CredentialFormat, text: string, original = text): string {
  const userInfos = new Set(original.match(USER_INFO));
  const maskUrls = (each: string) => replaceUserInfo(each, (found) => (userInfos.has(found) ? `${MASK}@` : found));
  if (format === 'log') return maskUrls(text);
  const secrets = new Set(parseConfig(original).flatMap((token) => (isSecret(token) ? token.text : [])));
  const mask = ({ kind, text, key }: ConfigToken) => {
    if (!secrets.has(text)) return maskUrls(text);
    if (kind === 'header') return maskUrls(text).replace(KNOWN_TOKEN, MASK);
    return kind === 'entry' ? `${key} = ${MASK}` : `# ${MASK}`;
  };
  return parseConfig(text).map(mask).join('');
}
