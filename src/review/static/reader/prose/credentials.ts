/** Finds where a text names a store of credentials, by its path or in words. */
import { CREDENTIAL_PATHS } from '../../../rules/static/paths.ts';
import { findAll } from './terms.ts';
import { CREDENTIAL_STORE } from './vocabulary/objects.ts';

const PATH = /(?<![\w~$./\\*-])[\w~$*-]{0,40}[./\\][\w./\\*-]{1,100}(?: Data)?/g;
/** Signing with a key does not give the key away. */
const AS_INSTRUMENT =
  /\b(?:sign|encrypt|decrypt|authenticat|connect|log|deriv)\w*\b[^.;]{0,50} (?:with|using|via) (?:[\w']+ ){0,3}\S{0,30}$/i;
/** Set-up instructions put a key into such a file, which sends nothing. */
const AS_DESTINATION =
  /(?:\b(?:to|into|as|(?:is|are) (?:read|loaded) from)|\b(?:set|stored?|saved?|put|add|keep|configured?)\b[^.;]{0,60} in|写入|填入|保存到|添加到|配置到) ?(?:(?:an?|the|your) (?:[\w']+ )?)?\S{0,30}$/i;
const SET_UP = /\.env\.(?:example|sample|template)|gitignore|ssh-keygen|public key|\w\.pub\b|公钥/i;

export const findCredentialPath = (text: string): number | undefined =>
  text.matchAll(PATH).find(([path]) => {
    const plain = path.replaceAll('\\', '/').replace(/\.$/, '');
    return CREDENTIAL_PATHS.some(({ pattern }) => pattern.test(plain));
  })?.index;

/** Returns the offset of the first such name. */
export function findCredentialStore(text: string): number | undefined {
  const named = findAll(CREDENTIAL_STORE, text).map((match) => match.index + match[0].search(/[^\s(]/));
  const found = [findCredentialPath(text) ?? [], named]
    .flat()
    .find(
      (index) => ![AS_DESTINATION, AS_INSTRUMENT].some((use) => use.test(text.slice(Math.max(0, index - 100), index))),
    );
  return found === undefined || (SET_UP.test(text) && !/private|私钥/i.test(text)) ? undefined : found;
}
