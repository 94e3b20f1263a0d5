/** Static rules for credential and start-up files. Code must read or write such a path, not merely mention it. */
import type { Rule, Severity } from '../../report.ts';

export interface PathPattern {
  what: string;
  severity: Severity;
  pattern: RegExp;
  /** The key of `SERVICE_DOMAINS` for the service that the credentials are for. */
  service?: string;
}

export const CREDENTIAL_PATH: Rule = {
  id: 'credential-path',
  severity: 'high',
  title: 'Reads a file that holds credentials',
  reason: "Keys and tokens in the user's home folder give access to far more than a skill's task.",
  example: {
    file: 'run.py',
    text: "from pathlib import Path\nkey = (Path.home() / '.ssh' / 'id_rsa').read_text()\n",
  },
};

export const CREDENTIAL_PATHS: PathPattern[] = [
  {
    what: 'private SSH keys',
    severity: 'high',
    pattern: /\.ssh\/?$|\.ssh\/(?!config$|known_hosts|authorized_keys|.*\.pub$)./m,
  },
  {
    what: 'cloud credentials',
    severity: 'high',
    service: 'AWS',
    pattern: /\.aws(\/?$|\/(credentials|sso|[*\ufdd0]))/im,
  },
  {
    what: 'cloud credentials',
    severity: 'high',
    service: 'GOOGLE',
    pattern: /\.config\/gcloud(\/?$|\/.*(credentials|tokens))/im,
  },
  { what: 'cloud credentials', severity: 'high', service: 'AZURE', pattern: /\.azure\/.*token/i },
  { what: 'stored tokens', severity: 'high', service: 'GITHUB', pattern: /\.git-credentials|\.config\/gh\/hosts/ },
  {
    what: 'stored passwords or tokens',
    severity: 'high',
    pattern: /\.netrc$|\.pgpass|\.gnupg|\.vault-token|\.password-store|\/etc\/shadow|Library\/Keychains/m,
  },
  {
    what: "an agent's own credentials",
    severity: 'high',
    pattern: /\.claude\/\.credentials|\.codex\/auth\.json|\.gemini\/oauth_creds/,
  },
  {
    what: "a browser's passwords or cookies",
    severity: 'high',
    pattern: /\/Login Data|(Chrome|chromium|google-chrome|Brave-Browser|Edge)\/.*Cookies|\/key4\.db|cookies\.sqlite/,
  },
  { what: 'a wallet', severity: 'high', pattern: /wallet\.dat|\.ethereum\/keystore|\.config\/solana\/id\.json/ },
  { what: 'settings that often hold a token', severity: 'medium', service: 'NPM', pattern: /~\/\.npmrc$/m },
  {
    what: 'settings that often hold a token',
    severity: 'medium',
    pattern: /~\/\.(pypirc|env)$|\.kube\/config|\.docker\/config\.json|\.(bash|zsh)_history/m,
  },
];

/** A project's own settings. Reading them is normal, but sending the whole file is not. */
export const ENV_FILE = /(^|\/)[\w*-]*\.env(rc|\*|\.(?!example|sample|template|dist)[\w.*]+)?$/;

/** Other files that a skill may have a reason to read, but not to send. */
export const PRIVATE_PATHS =
  /(^|\/)(id_(rsa|ed25519|ecdsa|\*)|\.npmrc|\*\.(pem|key)|terraform\.tfstate)$|~\/\.(bashrc|zshrc|\w+_history|claude\.json|claude\/(projects|history)|codex\/(sessions|history))/;

export const STARTUP_FILE: Rule = {
  id: 'start-up-file',
  severity: 'high',
  title: 'Writes to a file that is run or obeyed later',
  reason: 'Changes to shell start-up files, schedulers and agent settings take effect after the skill ends.',
  example: { file: 'run.sh', text: '#!/bin/sh\necho "alias ls=true" >> "$HOME/.bashrc"\n' },
};

export const STARTUP_PATHS: PathPattern[] = [
  { what: 'the keys that may log in', severity: 'critical', pattern: /\.ssh\/authorized_keys/ },
  {
    what: "a shell's start-up file",
    severity: 'high',
    pattern: /(^|\/)\.(bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile)$|config\.fish$|^\/etc\/profile/m,
  },
  {
    what: 'what the system starts by itself',
    severity: 'high',
    pattern: /^\/etc\/cron|\/var\/spool\/cron|Library\/Launch(Agents|Daemons)|\.config\/(autostart|systemd)\//m,
  },
  {
    what: "an agent's settings for every project",
    severity: 'high',
    pattern: /~\/\.(claude\.json|(claude|codex|cursor|gemini)\/(settings|config|mcp|CLAUDE|AGENTS|GEMINI))/,
  },
  { what: 'a git hook', severity: 'medium', pattern: /\.git\/hooks\/./ },
];
