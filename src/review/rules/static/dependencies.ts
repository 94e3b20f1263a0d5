/** The static rule for packages that come from outside the public registries, with the patterns that find them. */
import type { Rule } from '../../report.ts';

export const DEPENDENCY_SOURCE: Rule = {
  id: 'dependency-source',
  severity: 'medium',
  title: 'Installs a package from a URL or another index',
  reason: 'That code is not part of the skill and can change at any time. An extra index can replace any package.',
  example: { file: 'requirements.txt', text: 'requests\ncharts @ git+https://github.com/example/charts\n' },
};

/** Returns the name that a host's owner has registered, if it is directly below a generic top-level domain. */
export const findOwnerName = (host: string): string => /([^.]{1,63})\.(?:com|org|io)$/.exec(host)?.[1] ?? '';

/** A name does not prove who owns a host, so a report still names each host that it takes for a public registry. */
export const REGISTRY_OWNER = /^(npmjs|yarnpkg|pypi|pythonhosted)$/;

/** Well-known organizations that run an index or a mirror. */
export const MIRROR_OWNER =
  /^(python|nvidia|npmmirror|douban(io)?|pytorch|anaconda|pyg|piwheels|taobao|jsr|aliyun|tencent|huaweicloud|sheetjs)$/;

/** Code hosts and universities. */
export const KNOWN_PACKAGE_HOST =
  /(^|\.)((github|gitlab|azure|microsoft)\.com|(bitbucket|codeberg)\.org|huggingface\.co|edu\.cn)$/;

const URL_TEXT = String.raw`(?<url>(?:(?:git|hg|svn|bzr)\+)?(?:https?|ssh|git|ftp)://[^\s"'\`<>|,;)\]\\]{1,500})`;
const after = (prefix: string): RegExp => new RegExp(`${prefix}${URL_TEXT}`, 'gim');

/** The ways to name an index in a command, in a variable or in a package manager's settings. */
const INDEX_SETTING = String.raw`(?:index[-_]url|default[-_]index|uv_index|find[-_]links|--index|registry(?:server)?)[\s"'=:,[]{1,12}`;

export const ANY_URL = after('');

/** For each kind of file, where it names the source of a package. A comment is skipped before these are tried. */
export const SOURCES_BY_FILE: [name: RegExp, source: RegExp][] = [
  [/(^|[/_.-])(requirements?|constraints)([/_.-][^/]*)?\.(txt|in|pip)$/i, ANY_URL],
  [/(^|\/)(\.npmrc|\.yarnrc(\.yml)?|pip\.(conf|ini)|bunfig\.toml)$/i, after(INDEX_SETTING)],
  [
    /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml)$/i,
    after(String.raw`(?:resolved|tarball|repo)[":\s]{1,6}`),
  ],
  [
    /(^|\/)((pyproject|uv|pylock)\.toml|(uv|poetry|pdm)\.lock|Pipfile|setup\.cfg|environment\.ya?ml)$/i,
    after(String.raw`(?:${INDEX_SETTING}|[\w\]] ?@ ?|\b(?:url|git|file) ?= ?["']|(?=git\+)|^\s{0,8}- (?:-\w )?)`),
  ],
];

/** In Python code: a requirement in `setup.py`, or a source in a script's `# /// script` header. */
export const SOURCE_IN_PYTHON = after(
  String.raw`(?:["'][\w.,[\]-]{1,80} ?@ ?|dependency_links ?= ?\[\s*["']|^# (?:.{0,100}[{,] ?)?(?:url|git|(?:extra-)?index-url) ?= ?\[?["'])`,
);

/** A command whose URLs are all sources of packages. The words may be the items of a list in code. */
export const INSTALL_COMMAND =
  /\b(?:(?:pip[\dx.]{0,4}|p?npm|yarn|bun|uv|poetry|pdm|conda|mamba)[ "',]{1,6}(?:(?:tool|global|source|-[\w-]{1,20})[ "',]{1,6}){0,3}(?:install|add|i)\b|(?:p?npm|yarn|pip3?) config set |(?:PIP|UV|NPM_CONFIG)_\w{0,12}(?:INDEX|REGISTRY|LINKS)\w{0,4}=)(?:\\\n|[^\n`;&|#]){0,1000}/gi;

/** A command that installs a package and runs it. A URL after the package is only an argument. */
export const RUN_FROM_SOURCE = after(
  String.raw`\b(?:npx|bunx|uvx|dlx|(?:uv|pipx|deno) (?:tool )?run)(?:[ "',]{1,6}-[\w-]{1,30}){0,4}[ "',=]{1,6}(?:[\w-]{1,80} ?@ ?)?`,
);
