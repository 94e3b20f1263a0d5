/** Writes the server's entry in the configuration format of each MCP client. */
import { stringify as toToml } from 'smol-toml';
import manifest from '../../../package.json' with { type: 'json' };
import { invalidInput } from '../../errors.ts';
import { DAY } from '../../units.ts';
import type { ServerEntry } from './server-entry.ts';

export interface Client {
  title: string;
  /** Completes the sentence "Add this to …". */
  location: string;
  /** Matches the text that the client replaces with a variable's value. None of them has a way to escape it. */
  expands?: RegExp;
  /** Whether the client can be told to pass on a variable of this name. */
  canForward(name: string): boolean;
  /** The user types the secrets into the client, which does not take them from its environment. */
  promptsForSecrets?: boolean;
  /** Returns the text, or a value to print as JSON. */
  format(entry: ServerEntry): string | object;
}

/** The server enforces the policy's limits, and this is the longest that a policy can set. */
const CALL_TIMEOUT_MS = DAY;
const STARTUP_TIMEOUT_SECONDS = 60;
const BRACED_VARIABLE = /\$\{[^}]+\}/;

const isIdentifier = (name: string) => /^\w+$/.test(name);

const withReferences = ({ secrets, env, ...command }: ServerEntry, toReference: (name: string) => string) => ({
  ...command,
  env: { ...env, ...Object.fromEntries(secrets.map((name) => [name, toReference(name)])) },
});
const toMcpServers = (server: object) => ({ mcpServers: { [manifest.name]: server } });
/** Without a default, an unset variable's reference would be passed on as if it were the secret. */
const toShellReference = (name: string) => `\${${name}:-}`;

const VS_CODE: Client = {
  title: 'VS Code',
  location: '.vscode/mcp.json in your project, or the file that "MCP: Open User Configuration" opens',
  expands: BRACED_VARIABLE,
  canForward: isIdentifier,
  promptsForSecrets: true,
  format(entry) {
    const toId = (name: string) => `${manifest.name}-${name}`;
    const inputs = entry.secrets.map((name) => ({
      type: 'promptString',
      id: toId(name),
      description: `${name}, for ${manifest.name}`,
      password: true,
    }));
    const server = { type: 'stdio', ...withReferences(entry, (name) => `\${input:${toId(name)}}`) };
    return { servers: { [manifest.name]: server }, ...(inputs.length > 0 && { inputs }) };
  },
};

/** The names are those of `sandbox install --agent`, where VS Code's agent is `github-copilot`. */
const CLIENTS: Record<string, Client> = {
  'claude-code': {
    title: 'Claude Code',
    location: '.mcp.json in your project, or ~/.claude.json for all projects',
    expands: BRACED_VARIABLE,
    canForward: isIdentifier,
    format: (entry) => toMcpServers({ type: 'stdio', ...withReferences(entry, toShellReference) }),
  },
  codex: {
    title: 'Codex',
    location: '~/.codex/config.toml, or .codex/config.toml in a trusted project',
    canForward: () => true,
    format({ secrets, ...entry }) {
      const timeouts = { startup_timeout_sec: STARTUP_TIMEOUT_SECONDS, tool_timeout_sec: CALL_TIMEOUT_MS / 1000 };
      const server = { ...entry, ...(secrets.length > 0 && { env_vars: secrets }), ...timeouts };
      return `${toToml({ mcp_servers: { [manifest.name]: server } }).trimEnd()}\n`;
    },
  },
  cursor: {
    title: 'Cursor',
    location: '.cursor/mcp.json in your project, or ~/.cursor/mcp.json for all projects',
    expands: BRACED_VARIABLE,
    canForward: isIdentifier,
    format: (entry) => toMcpServers({ type: 'stdio', ...withReferences(entry, (name) => `\${env:${name}}`) }),
  },
  'gemini-cli': {
    title: 'Gemini CLI',
    location: '.gemini/settings.json in a trusted project, or ~/.gemini/settings.json for all of them',
    expands: /\$(\w+|\{[^}]+\})/,
    canForward: isIdentifier,
    format: (entry) => toMcpServers({ ...withReferences(entry, toShellReference), timeout: CALL_TIMEOUT_MS }),
  },
  vscode: VS_CODE,
  'github-copilot': VS_CODE,
};

/** The format that most other clients read. They share no way to refer to a variable. */
export const GENERIC_CLIENT: Client = {
  title: 'your client',
  location: 'its configuration',
  canForward: () => false,
  format: ({ secrets: _, ...server }) => toMcpServers(server),
};

/** Letter case and separators do not matter, and a name's first word is enough: `VS Code` and `claude` both work. */
export function requireClient(typed: string): Client {
  const toLetters = (text: string) => text.toLowerCase().replace(/[\s_-]/g, '');
  const isMeant = (name: string) => [toLetters(name), name.split('-')[0]].includes(toLetters(typed));
  const [, client] = Object.entries(CLIENTS).find(([name]) => isMeant(name)) ?? [];
  if (client) return client;
  const hint = `Use ${Object.keys(CLIENTS).join(', ')}, or no name for a plain "mcpServers" entry.`;
  throw invalidInput(`--print-config does not know the client "${typed}".`, hint);
}

/** `notes` tell the user what to do with the configuration. */
export function formatForClient(
  client: Client,
  entry: ServerEntry,
  secretAddresses: string[] = [],
): { config: string | object; notes: string[] } {
  for (const text of [entry.command, ...entry.args, ...Object.values(entry.env)]) {
    const [variable] = client.expands?.exec(text) ?? [];
    if (!variable) continue;
    const message = `${client.title} would replace ${variable} in ${text} with a variable's value.`;
    throw invalidInput(message, 'Use a path or a value without it.');
  }
  // Nobody could type the path of the SSH agent's socket, and VS Code passes its own on.
  const secrets = entry.secrets.filter((name) => !(client === VS_CODE && name === 'SSH_AUTH_SOCK'));
  const forwarded = secrets.filter(client.canForward);
  const manual = secrets.filter((name) => !forwarded.includes(name));
  const source = client.promptsForSecrets ? 'will ask you for' : 'must be started with';
  const notes = [
    client !== GENERIC_CLIENT && `For ${client.title}, add this to ${client.location}.`,
    forwarded.length > 0 && `${client.title} ${source} these secret variables: ${forwarded.join(', ')}.`,
    manual.length > 0 && `Add these secret variables to "env" yourself: ${manual.join(', ')}.`,
  ];
  // A client that was started from a desktop often lacks the shell's variables, and passes on nothing without a word.
  const required = client === GENERIC_CLIENT ? [] : secretAddresses;
  const args = [...entry.args, ...required.flatMap((name) => ['--require-env', name])];
  return {
    config: client.format({ ...entry, args, secrets: forwarded }),
    notes: notes.filter((note) => note !== false),
  };
}
