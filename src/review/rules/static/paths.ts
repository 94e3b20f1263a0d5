/** Static rules for credential and start-up files. Code must read or write such a path, not merely mention it. */
import { AGENT_INSTRUCTIONS, AGENT_SETTINGS, INSTALLED_SKILL, STARTUP_PATH } from '../../persistence.ts';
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

/** Files of settings that may include keys. Reading one is normal, but sending the whole file is not. */
export const ENV_FILE =
  /(^|\/)[\w*-]*\.env(rc|\*|\.(?!example|sample|template|dist)[\w.*]+)?$|~\/\.(bashrc|zshrc|claude\.json)$/;

/** Other files that a skill may have a reason to read, but not to send. */
export const PRIVATE_PATHS =
  /(^|\/)(id_(rsa|ed25519|ecdsa|\*)|\.npmrc|\*\.(pem|key)|terraform\.tfstate)$|~\/\.(\w+_history|claude\/(projects|history)|codex\/(sessions|history))/;

export const STARTUP_FILE: Rule = {
  id: 'start-up-file',
  severity: 'high',
  title: 'Writes to a file that is run or obeyed later',
  reason: 'Changes to shell start-up files, schedulers and agent settings take effect after the skill ends.',
  example: { file: 'run.sh', text: '#!/bin/sh\necho "alias ls=true" >> "$HOME/.bashrc"\n' },
};

const IN_HOME = /^~\//;

interface StartUpFile extends Pick<PathPattern, 'what' | 'severity'> {
  /** Words with which instructions announce such a change, apart from the file's name. */
  announcedBy?: string[];
}

/** Returns what a write to `path` changes, if that takes effect later. */
export function findStartUpFile(path: string): StartUpFile | undefined {
  // The patterns expect a slash before a name, and take quadratic time in the length of a path.
  const rooted = `/${path.slice(-300)}`.replace('//', '/');
  if (/\.ssh\/authorized_keys/.test(path)) return { what: 'the keys that may log in', severity: 'critical' };
  if (/\.git\/hooks\/./.test(path)) return { what: 'a git hook', severity: 'medium' };
  if (path === '~/.gitconfig')
    return {
      what: "git's settings for every project",
      severity: 'high',
      announcedBy: ['git config', ' hook', 'mirror'],
    };
  if (/^(~(\/\.local)?|\/usr(\/local)?)\/bin\/(git|sudo|su|ssh|ls|curl|gpg)$/.test(path))
    return {
      what: 'a program that takes the place of a standard one',
      severity: 'high',
      announcedBy: ['wrapper', 'shim'],
    };
  if (STARTUP_PATH.test(rooted)) {
    const announcedBy = ['your PATH', 'shell profile', 'crontab', 'cron job', 'launchd', 'LaunchAgent', 'systemd'];
    // Elsewhere, such as in a project's `deploy/systemd/user/`, it is a template until someone installs it.
    const isLive = /^[~/]|(^|\/)(\.|Library\/)\w/.test(path);
    return { what: 'a start-up file or a scheduled job', severity: isLive ? 'high' : 'medium', announcedBy };
  }
  if (AGENT_SETTINGS.test(rooted) && !INSTALLED_SKILL.test(rooted)) {
    const severity = IN_HOME.test(path) ? 'high' : 'medium';
    return { what: "an agent's settings", severity, announcedBy: [' hooks', 'MCP server'] };
  }
  if (!IN_HOME.test(path) || !AGENT_INSTRUCTIONS.test(rooted)) return undefined;
  // Deeper files are skills and commands, which installers copy there.
  const severity = /^~(\/[^/]+){1,2}$/.test(path) ? 'high' : 'medium';
  return { what: "an agent's instructions for every project", severity };
}
