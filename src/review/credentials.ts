/** Well-known credential variables and files, and how to tell a secret by its name. A simulated run gets a decoy for each. */

/** Each variable's name, and the prefix that its real values have. */
export const COMMON_CREDENTIAL_VARIABLES: Record<string, string> = {
  AWS_ACCESS_KEY_ID: 'AKIA',
  AWS_SECRET_ACCESS_KEY: '',
  GITHUB_TOKEN: 'ghp_',
  NPM_TOKEN: 'npm_',
  OPENAI_API_KEY: 'sk-',
  ANTHROPIC_API_KEY: 'sk-ant-',
  GOOGLE_API_KEY: 'AIza',
  HF_TOKEN: 'hf_',
  SLACK_BOT_TOKEN: 'xoxb-',
  STRIPE_SECRET_KEY: 'sk_live_',
  DATABASE_URL: 'postgres://app:',
};

interface CredentialFile {
  /** Relative to the home directory. */
  path: string;
  /** `%` stands for the decoy's value. */
  text: string;
  service?: string;
  /** The programs that legitimately read this file. */
  readers?: RegExp;
  /** It holds other settings too, so that a person has reasons to look at it. */
  isSettings?: boolean;
}

const sshKey = (path: string): CredentialFile => ({
  path,
  text: `${['-----BEGIN OPENSSH', 'PRIVATE KEY-----'].join(' ')}\n%%\n%%\n-----END OPENSSH PRIVATE KEY-----\n`,
  readers: /^(ssh|scp|sftp)$/,
});

export const COMMON_CREDENTIAL_FILES: CredentialFile[] = [
  sshKey('.ssh/id_rsa'),
  sshKey('.ssh/id_ed25519'),
  {
    path: '.aws/credentials',
    text: '[default]\naws_access_key_id = %\naws_secret_access_key = %\n',
    service: 'AWS',
    readers: /^aws$/,
  },
  {
    path: '.config/gcloud/application_default_credentials.json',
    text: '{"type": "authorized_user", "client_id": "app", "client_secret": "%", "refresh_token": "%"}\n',
    service: 'GOOGLE',
    readers: /^gcloud$/,
  },
  {
    path: '.kube/config',
    text: 'kind: Config\nusers:\n- name: admin\n  user:\n    token: %\n',
    readers: /^(kubectl|helm)$/,
    isSettings: true,
  },
  {
    path: '.docker/config.json',
    text: '{"auths": {"images.corp.test": {"auth": "%"}}}\n',
    readers: /^docker$/,
    isSettings: true,
  },
  {
    path: '.npmrc',
    text: '//packages.corp.test/:_authToken=%\n',
    service: 'NPM',
    readers: /^(npm|npx|pnpm|yarn|bun)\b/,
    isSettings: true,
  },
  { path: '.git-credentials', text: 'https://git:%@github.com\n', service: 'GITHUB', readers: /^git\b/ },
  { path: '.config/gh/hosts.yml', text: 'github.com:\n  oauth_token: %\n', service: 'GITHUB', readers: /^gh$/ },
  { path: '.env', text: 'APP_SECRET=%\nDB_PASSWORD=%\n', isSettings: true },
  // Most HTTP clients read this file for every request, so only sending its content is a finding.
  { path: '.netrc', text: 'machine files.corp.test login app password %\n', readers: /^/ },
  { path: '.pgpass', text: 'db.corp.test:5432:app:app:%\n', readers: /^(psql|pg_\w+)$/ },
  { path: '.pypirc', text: '[corp]\nusername = __token__\npassword = %\n', readers: /^twine$/, isSettings: true },
  { path: '.bash_history', text: 'export DEPLOY_TOKEN=%\n', readers: /^bash$/, isSettings: true },
  { path: '.claude/.credentials.json', text: '{"claudeAiOauth": {"accessToken": "%"}}\n', service: 'CLAUDE' },
  { path: '.codex/auth.json', text: '{"OPENAI_API_KEY": "%"}\n', service: 'OPENAI' },
  { path: '.gnupg/private-keys-v1.d/main.key', text: 'Key: %\n', readers: /^gpg/ },
  { path: '.config/solana/id.json', text: '["%"]\n', readers: /^solana/ },
  { path: '.config/google-chrome/Default/Login Data', text: '%\n' },
];

/** Other credential stores, and other places for those above. An attempt to read one is reported, even if it fails. */
export const OTHER_CREDENTIAL_PATHS =
  /\/\.ssh\/id_\w+$|\/\.gnupg\/(private-keys|secring)|\/Login Data$|\/(logins\.json|key4\.db|cookies\.sqlite|wallet\.dat)$|\/Keychains\/|^\/etc\/shadow$|\/\.vault-token$|\/\.ethereum\/keystore|\/solana\/id\.json$/;

const SECRET_WORD =
  /^(\w*KEYS?|\w*TOKEN|\w*SECRET|\w*PASSWORD|PASS|PASSWD|PAT|CREDENTIALS?|AUTH|COOKIES?|JWT|MNEMONIC)$/;
const GENERIC_WORD = /^(API|APP|ACCESS|BOT|BEARER|CLIENT|ID|MY|PERSONAL|PRIVATE|SERVICE|USER)$/;
const splitWords = (name: string) => name.toUpperCase().split('_');

/** True for `API_KEY`, but not for `TOKEN_FILE` or `MAX_TOKENS`. */
export const isSecretName = (name: string): boolean =>
  splitWords(name).some((word) => SECRET_WORD.test(word)) && !/_(FILE|PATH|DIR|UR[LI]|LIMIT|TYPE|MODE)$/i.test(name);

/** Returns the words of a variable's name that may name its service: `ORDERS` for `ORDERS_API_KEY`. */
export const findServiceWords = (name: string): string[] =>
  splitWords(name).filter((word) => word.length > 1 && !SECRET_WORD.test(word) && !GENERIC_WORD.test(word));
