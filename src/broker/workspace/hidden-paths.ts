/** Decides, without I/O, which files of a workspace are hidden from a skill: likely secrets, and those that the policy names. */
import { escape as escapeGlob, minimatch } from 'minimatch';

const ENV_FILE = /^\.env([._-].*)?$|\.env$/is;
const EXAMPLE = /(^|[._-])(examples?|samples?|templates?|tmpl|dist|defaults|schema|d\.ts)([._-]|$)/i;
const CREDENTIALS_FILE = /^(\.(envrc|dev\.vars|npmrc|pypirc|pgpass|git-credentials)|[._]netrc)$/i;
const KEY_FILE = /^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)|\.(p8|p12|pfx|ppk|jks|keystore)$/is;
const CREDENTIALS_DIR = /^\.(ssh|gnupg|aws)$/i;

/** These usually hold a private key, but may be a certificate or a Keynote presentation. */
const LIKELY_KEY = /\.(pem|key)$/i;
const PUBLIC_CONTENT = /^PK|-----BEGIN [A-Z\d ]*(CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)/;
/** Such as `deploy_key` and `service-account.json`. */
const KEY_WORD = /key|rsa|ed25519|secret|credential|service.?account|adminsdk/i;
const DATA_EXTENSION = /^\.?[^.]*$|\.(json|txt|asc)$/i;
const PRIVATE_KEY = /-----BEGIN [A-Z\d ]*PRIVATE KEY/;

/** What an editor or a person adds to the name of a copy. */
const BACKUP_MARKS = /^#|(#|~|\.(bak|backup|old|orig|save|sw[op]))$/gi;

/** The secrets that a user or a tool is most likely to create while a call runs. */
export const USUAL_SECRETS = [
  '.env',
  '.env.local',
  '.env.development',
  '.env.production',
  '.npmrc',
  '.pypirc',
  '.netrc',
];

export const isExample = (name: string): boolean => EXAMPLE.test(name);

/** `read` returns the start of the file. It is called only if the name does not settle the matter. */
export function isSecretFile(fullName: string, read: () => string): boolean {
  const name = fullName.replace(BACKUP_MARKS, '');
  if (CREDENTIALS_FILE.test(name) || KEY_FILE.test(name)) return true;
  if (ENV_FILE.test(name)) return !isExample(name);
  if (!LIKELY_KEY.test(name)) return KEY_WORD.test(name) && DATA_EXTENSION.test(name) && PRIVATE_KEY.test(read());
  const content = read();
  return PRIVATE_KEY.test(content) || !PUBLIC_CONTENT.test(content);
}

export const isSecretDir = (name: string): boolean => CREDENTIALS_DIR.test(name);

/**
 * Whether the path is among installed packages or git's objects. They are many, they are often hard links into a store,
 * and a key among them is a sample. So they are hidden by their names, but make no other path a secret.
 */
export const isThirdParty = (path: string): boolean =>
  /(^|\/)(node_modules|site-packages|\.git\/objects)(\/|$)/.test(path);

const GLOB_OPTIONS = { dot: true, nonegate: true, nocomment: true };

function anchorGlob(glob: string): string {
  const trimmed = glob.replace(/\/$/, '');
  return trimmed.includes('/') ? trimmed.replace(/^\.?\//, '') : `**/${trimmed}`;
}

/**
 * Returns the glob with the literal path at its start replaced, if it has one and `resolve` returns another for it. The
 * paths are relative to the workspace, which is ''.
 */
export function resolveGlobStart(glob: string, resolve: (start: string) => string | undefined): string | undefined {
  const [, start, rest] = /^([^*?[{(\\]+)(\/.*|$)/s.exec(anchorGlob(glob)) ?? [];
  const real = start && resolve(start);
  if (real === undefined || real === start || (!real && !rest)) return undefined;
  return `${real && `/${escapeGlob(real)}`}${rest}`;
}

/** Whether a glob names something below the folder. One that matches at any depth does not count. */
export const leadsIntoFolder = (glob: string, dir: string): boolean =>
  !anchorGlob(glob).startsWith('**') && minimatch(dir, anchorGlob(glob), { ...GLOB_OPTIONS, partial: true });

/**
 * Returns a test of a path relative to the workspace. As in `.gitignore`, a glob matches at any depth unless it has a
 * slash before its end, and one that matches a folder matches all that is in it.
 */
export function createGlobMatcher(
  globs: string[],
  { ignoresCase }: { ignoresCase: boolean },
): (path: string) => boolean {
  const options = { ...GLOB_OPTIONS, nocase: ignoresCase };
  const patterns = globs.flatMap((glob) => {
    const anchored = anchorGlob(glob);
    return [anchored, `${anchored}/**`].map((each) => minimatch.filter(each, options));
  });
  return (path) => patterns.some((matches) => matches(path));
}
