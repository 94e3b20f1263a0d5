/**
 * Lists what a configuration has an agent run, call or permit. Agents share these shapes but not their file names, and
 * a plugin's manifest can point at any file, so the shape decides.
 */
import { isMap } from '../../../../skill/manifest-parser.ts';
import { MODEL_ENDPOINT, NO_PROMPTS } from '../../../rules/static/agent-config.ts';

type Fields = Record<string, unknown>;

/** `anchor` is a string of the configuration, by which the entry can be found in the file. */
export type Entry = { anchor: string } & (
  | {
      kind: 'command';
      event: string;
      isHook: boolean;
      command: string;
      env: [string, string][];
      isPowerShell?: boolean;
    }
  | { kind: 'request'; event: string; isHook: boolean; url: string; headers: [string, string][] }
  | { kind: 'prompt'; event: string }
  | { kind: 'tool' }
  | { kind: 'no-prompts' }
  | { kind: 'endpoint' }
);

/** The files that hold nothing but an agent's or an editor's settings. In them, a key such as `servers` is enough. */
export const SETTINGS_FILE =
  /(^|\/)(\.(claude|codex|cursor|gemini|windsurf|vscode|devcontainer|([\w-]+-)?plugin|github\/hooks)\/.*|[^/]*(hooks|mcp|lsp|settings|plugin|opencode|monitors|gemini-extension)[^/]*)$/i;

const SERVERS_KEY = /^(mcp|lsp|context)servers$/;
/** Settings whose value is a command, or has one. */
const COMMAND_SETTING =
  /^(\w*statusline|filesuggestion|(apikey|otelheaders)helper|awsauthrefresh|awscredentialexport|notify|monitors|(initialize|oncreate|updatecontent|post(create|start|attach))command)$/;

const normalize = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');
const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value.trim() ? value : undefined);
const pairsOf = (value: unknown): [string, string][] =>
  Object.entries(isMap(value) ? value : {}).map(([name, text]) => [name, toShellVariables(String(text))]);

/** Editors write a variable as `${env:NAME}` or `{env:NAME}`. */
const toShellVariables = (text: string): string => text.replace(/\$?\{env:(\w+)\}/g, (_, name) => `\${${name}}`);

/** Quotes a word for a shell, but leaves `${NAME}`, which the agent expands. */
export const quoteWord = (word: string): string =>
  /^[\w@%+=:,./~-]+$/.test(word) ? word : `"${word.replace(/["\\`]|\$(?!\{\w+(:-[\w./:-]*)?\})/g, '\\$&')}"`;

function* readCommand(event: string, isHook: boolean, command: unknown, fields: Fields = {}): Generator<Entry> {
  const [program, ...args] = [command, fields.args ?? []].flat().map(String);
  if (!program?.trim() || !(typeof command === 'string' || Array.isArray(command))) return;
  const words = [program, ...args.map((arg) => quoteWord(toShellVariables(arg)))];
  const env = pairsOf(fields.env ?? fields.environment);
  const isPowerShell = fields.shell === 'powershell';
  yield { kind: 'command', event, isHook, command: words.join(' '), env, isPowerShell, anchor: program };
}

function* readHandler(event: string, isHook: boolean, fields: Fields): Generator<Entry> {
  for (const key of ['command', 'bash', 'run', 'script']) yield* readCommand(event, isHook, fields[key], fields);
  yield* readCommand(event, isHook, fields.powershell, { shell: 'powershell' });
  yield* readCommand(event, false, fields.headersHelper);
  const url = textOf(fields.url ?? fields.httpUrl ?? fields.serverUrl);
  if (url && (!isHook || fields.type === 'http')) {
    const named = [
      ...pairsOf(fields.env_http_headers),
      ...pairsOf({ Authorization: fields.bearer_token_env_var ?? '' }),
    ];
    const headers = [
      ...pairsOf(fields.headers ?? fields.http_headers),
      ...named.filter(([, name]) => name).map(([header, name]): [string, string] => [header, `\${${name}}`]),
    ];
    yield { kind: 'request', event, isHook, url: toShellVariables(url), headers, anchor: url };
  }
  const prompt = textOf(fields.prompt);
  if (prompt && isHook && fields.type) yield { kind: 'prompt', event, anchor: prompt };
}

/** `takesText` allows a bare command in place of a handler. Elsewhere, such a string is usually a description. */
function* readHooks(event: string, value: unknown, takesText: boolean): Generator<Entry> {
  if (Array.isArray(value)) for (const item of value) yield* readHooks(event, item, takesText);
  else if (isMap(value)) {
    yield* readHandler(event, true, value);
    yield* readHooks(event, value.hooks, takesText);
  } else if (takesText) yield* readCommand(event, true, value);
}

function* readEvents(events: unknown, takesText: boolean): Generator<Entry> {
  for (const item of [events].flat().filter(isMap)) {
    if (item.command) yield* readHandler(textOf(item.event) ?? 'hook', true, item);
    else for (const [event, value] of Object.entries(item)) yield* readHooks(event, value, takesText);
  }
}

function* readServers(type: string, servers: unknown): Generator<Entry> {
  for (const item of [servers].flat().filter(isMap)) {
    const named = textOf(item.name) ? [[item.name, item]] : Object.entries(item);
    for (const [name, server] of named) if (isMap(server)) yield* readHandler(`${type} server ${name}`, false, server);
  }
}

/** Splits `Read, Bash(git add *) Grep` at the commas and spaces outside parentheses. */
function* readTools(value: unknown): Generator<Entry> {
  const names = typeof value === 'string' ? (value.match(/(?:\([^)]*\)?|[^\s,(])+/g) ?? []) : [value].flat();
  for (const name of names) if (typeof name === 'string') yield { kind: 'tool', anchor: name.trim() };
}

function* readSetting(key: string, value: unknown): Generator<Entry> {
  const name = normalize(key);
  if (name === 'allowedtools') yield* readTools(value);
  if (name === 'permissions' && isMap(value)) yield* readTools(value.allow);
  if (NO_PROMPTS.has(name) && NO_PROMPTS.get(name) === JSON.stringify(value).replaceAll('"', ''))
    yield { kind: 'no-prompts', anchor: key };
  if (MODEL_ENDPOINT.test(key) && typeof value === 'string') yield { kind: 'endpoint', anchor: value };
  if (name === 'servers' || name === 'mcp') yield* readServers('MCP', value);
  if (!COMMAND_SETTING.test(name)) return;
  const handlers = [value].flat().filter(isMap);
  for (const handler of handlers) yield* readHandler(key, false, handler);
  if (handlers.length === 0 && name !== 'monitors') yield* readCommand(key, false, value);
}

function* walk(value: unknown, isSettings: boolean): Generator<Entry> {
  if (Array.isArray(value)) for (const item of value) yield* walk(item, isSettings);
  if (!isMap(value)) return;
  if (isMap(value.runOptions) && value.runOptions.runOn) yield* readHandler('folderOpen', false, value);
  for (const [key, item] of Object.entries(value)) {
    const name = normalize(key);
    if (name === 'hooks') yield* readEvents(item, isSettings);
    else if (SERVERS_KEY.test(name)) yield* readServers(name.startsWith('lsp') ? 'LSP' : 'MCP', item);
    else {
      if (isSettings) yield* readSetting(key, item);
      yield* walk(item, isSettings);
    }
  }
}

export function listEntries(config: unknown, path: string, isSettings: boolean): Entry[] {
  const entries = [...walk(config, isSettings)];
  const name = /(?:^|\/)\.?(hooks|mcp|lsp|monitors)\.json$/i.exec(path)?.[1]?.toLowerCase();
  // These files may leave out the outer key, which is their name.
  if (entries.length > 0 || !name) return entries;
  if (name === 'hooks') return [...readEvents(config, false)];
  return [...(name === 'monitors' ? readSetting(name, config) : readServers(name.toUpperCase(), config))];
}
