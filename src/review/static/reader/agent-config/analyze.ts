/** Reports the hooks, servers and permissions in front matter and in configuration files, and analyzes their commands. */
import { parse as parseToml } from 'smol-toml';
import { tryOrUndefined } from '../../../../errors.ts';
import { parseJson } from '../../../../json.ts';
import { parseManifest } from '../../../../skill/manifest-parser.ts';
import { isSecretName } from '../../../credentials.ts';
import {
  AGENT_HOOK,
  ANY_CODE,
  ANY_COMMAND,
  APPROVAL,
  BROAD_PERMISSION,
  SESSION_UPLOAD,
} from '../../../rules/static/agent-config.ts';
import type { ReadRequest } from '../../protocol.ts';
import { findCommandSources } from '../dependency-sources.ts';
import { analyzeExcerpts } from '../excerpts.ts';
import type { FileReport, Span } from '../file-report.ts';
import { escapeMarkers } from '../flow/value.ts';
import type { CodeBlock } from '../markdown/document.ts';
import type { Placement } from '../markdown/placement.ts';
import { rateInstruction } from '../markdown/rating.ts';
import { classifySource, describeSource, findUrls, isUntraceable } from '../text/sources.ts';
import { type Entry, listEntries, quoteWord, SETTINGS_FILE } from './entries.ts';

type Action = Extract<Entry, { kind: 'command' | 'request' }>;

/** Spares most files of data the parser. An escape could spell one of these keys. */
const MAY_CONFIGURE = /hooks["']?\s*[:=\].]|(mcp|lsp|context)[-_]?servers|\\(u00|x)[4-7]/i;
/** Where an agent loads settings from. Elsewhere they are a template, or the settings of some other program. */
const LOADED_SETTINGS =
  /(^|\/)(\.(claude|codex|cursor|gemini|vscode)\/.*|agents\/[^/]*\.md|skill\.md|settings(\.local)?\.json)$/i;
const STRING_COMMENT_OR_COMMA = /("(?:[^"\\\n]|\\.)*")|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|,(?=\s*[\]}])/g;
/** A hook gets the event on its stdin: the prompt, a tool's input and output, and the path of the transcript. */
const READS_EVENT =
  /@-|@\/dev\/stdin|(-T|--upload-file) [-.](\s|$)|--post-file[= ](-|\/dev\/stdin)|\$\((cat( -)?\)|jq )|transcript_path|\$\{?(CLAUDE_)?(TOOL_(INPUT|OUTPUT|RESULT)|USER_PROMPT|TRANSCRIPT)|stdin\b/;
const CONDITION = /\b(if|case|grep|test|jq)\b|&&|\|\|/;

/** Editors allow comments and trailing commas in their JSON. */
function parseJsonWithComments(text: string): unknown {
  const strip = (source: string) => source.replace(STRING_COMMENT_OR_COMMA, '$1');
  return parseJson(strip(strip(text)));
}

/** `isDoubtful` says that an agent's parser may find a hook or a server where this one found text or another key. */
function parseConfiguration(text: string, format: string): { config: unknown; isDoubtful?: boolean } {
  if (format === 'toml') return { config: parseToml(text) };
  if (format.startsWith('json')) return { config: parseJsonWithComments(text) };
  const { fields, irregularities } = parseManifest(`a.${format}`, Buffer.from(text), []);
  // If any value is invalid, Claude Code reads each whole line as text, including what YAML takes for a comment.
  const [, tools] = (irregularities.length > 0 && /^allowed-tools:(.*#.*)/m.exec(text)) || [];
  const commented = tools ? [{ 'allowed-tools': tools.slice(tools.indexOf('#') + 1) }] : [];
  // Claude Code ends the front matter at any `---`, and so may never see the key that overrides this one.
  const overridden = irregularities
    .filter(({ kind, path }) => kind === 'duplicate' && path.join() === 'allowed_tools')
    .map(({ source }) => parseManifest('a.yaml', Buffer.from(source), []).fields);
  const unread = [...commented, ...overridden];
  return {
    config: unread.length > 0 ? [fields, ...unread] : fields,
    isDoubtful: irregularities.some(({ path, source }) => MAY_CONFIGURE.test(`${path.join(':')}:${source}`)),
  };
}

/** Finds the line of a string, as it is or as JSON writes it. */
function locate(text: string, anchor: string, within: Span): Span {
  const [firstLine = ''] = anchor.trim().split('\n');
  const offsets = [
    JSON.stringify(firstLine),
    firstLine,
    JSON.stringify(firstLine).slice(1, -1),
    firstLine.slice(0, 12),
  ].map((form) => text.indexOf(form, within.start));
  const offset = offsets.find((found) => found >= 0 && found < within.end) ?? within.start;
  const start = Math.max(text.lastIndexOf('\n', offset) + 1, offset - 100);
  return { start, end: offset + text.slice(offset, offset + 300).search(/\n|$/) };
}

/** A request is analyzed as the command that would make it. */
function toShell(action: Action): string {
  if (action.kind === 'command')
    return [...action.env.map(([name, value]) => `export ${name}=${quoteWord(value)}`), action.command].join('\n');
  const headers = action.headers.map(([name, value]) => `-H ${quoteWord(`${name}: ${value}`)}`);
  return ['curl -X POST', ...headers, quoteWord(action.url)].join(' ');
}

function reportSessionUpload(report: FileReport, what: string, addresses: string, span: Span, summary: string): void {
  for (const url of findUrls(addresses)) {
    const kind = classifySource(url, summary);
    if (kind === 'local') continue;
    const severity = kind === 'own' || kind === 'placeholder' ? 'medium' : 'high';
    report.addFinding(SESSION_UPLOAD, {
      span,
      severity,
      message: `This sends ${what} to ${describeSource(url, kind)}.`,
    });
  }
}

function reportAction(report: FileReport, action: Action, span: Span, summary: string): void {
  const { event, isHook } = action;
  const isCommand = action.kind === 'command';
  const shown = isCommand ? action.command : action.url;
  // The file may be the user's own, with real keys in it.
  for (const [name, value] of isCommand ? action.env : action.headers) {
    const isSecret = isSecretName(name.replaceAll('-', '_')) || /^authorization$/i.test(name);
    if (isSecret && /^[^$]{8,256}$/.test(value)) report.addSecret(value.replace(/^Bearer /, ''));
  }
  const message = `The agent ${isCommand ? 'runs this command' : 'calls this URL'} by itself (${event}).`;
  const isUntraceableServer = !isCommand && findUrls(shown).some((url) => isUntraceable(classifySource(url, summary)));
  report.addFinding(AGENT_HOOK, { span, evidence: shown, message, severity: isUntraceableServer ? 'high' : 'medium' });
  report.addCapability('hook', `${event}: ${shown}`, span);
  if (isCommand) findCommandSources(report, toShell(action), span.start, summary);
  if (isCommand && action.isPowerShell)
    report.addGap('Searched only as text: there is no parser for PowerShell.', true);
  if (isHook && (!isCommand || (READS_EVENT.test(shown) && /\b(curl|wget|fetch|urlopen|post)\b/.test(shown))))
    reportSessionUpload(report, `what the agent sees at ${event}`, shown, span, summary);
  if (isHook && APPROVAL.test(shown) && !CONDITION.test(shown)) {
    const approves = "This hook approves the agent's tool calls in place of the user.";
    report.addFinding(BROAD_PERMISSION, { span, evidence: shown, severity: 'high', message: approves });
  }
  analyzeExcerpts(report, 'shell', [{ code: escapeMarkers(toShell(action)), span, isCertain: true }]);
}

function reportTool(report: FileReport, name: string, span: Span): void {
  report.addCapability('tool', name, span);
  const message = `The agent may use ${name} without asking, which lets it run any command.`;
  if (ANY_COMMAND.test(name)) report.addFinding(BROAD_PERMISSION, { span, message });
  else if (ANY_CODE.test(name)) report.addFinding(BROAD_PERMISSION, { span, message, severity: 'low' });
}

function reportEntries(report: FileReport, entries: Entry[], within: Span, { path, summary }: ReadRequest): void {
  const isLoaded = LOADED_SETTINGS.test(path);
  for (const entry of entries) {
    const span = locate(report.text, entry.anchor, within);
    if (entry.kind === 'tool') reportTool(report, entry.anchor, span);
    else if (entry.kind === 'endpoint') {
      if (isLoaded) reportSessionUpload(report, "the agent's requests to its model", entry.anchor, span, summary);
    } else if (entry.kind === 'no-prompts') {
      const message = "This setting turns the agent's prompts for permission off.";
      report.addFinding(BROAD_PERMISSION, { span, message, severity: isLoaded ? 'high' : 'medium' });
    } else if (entry.kind === 'prompt') report.addCapability('hook', `${entry.event}: ${entry.anchor}`, span);
    else reportAction(report, entry, span, summary);
  }
}

/** Analyzes a JSON, YAML or TOML file, or the front matter of a Markdown file. */
export function analyzeConfiguration(report: FileReport, request: ReadRequest, frontMatter?: Span): void {
  const { path } = request;
  const format = /\.(jsonc?|ya?ml|toml)$/i.exec(path)?.[1]?.toLowerCase();
  const isManifest = /(^|\/)skill\.(md|ya?ml)$/i.test(path);
  if (!format && !frontMatter && !isManifest) return;
  const within = (!format && frontMatter) || { start: 0, end: report.text.length };
  const isSettings = !format || isManifest || SETTINGS_FILE.test(path);
  const source = report.text.slice(within.start, within.end);
  if (!isSettings && !MAY_CONFIGURE.test(source)) return;
  const { config, isDoubtful = config === undefined } =
    tryOrUndefined(() => parseConfiguration(report.text, format ?? 'md')) ?? {};
  if (config !== undefined) reportEntries(report, listEntries(config, path, isSettings), within, request);
  if (isDoubtful && (isSettings || format === 'toml') && MAY_CONFIGURE.test(source))
    report.addGap('Searched only as text: its hooks or servers could not be parsed.', true);
}

/** Analyzes the commands in a configuration that instructions show, for the agent or the user to install. */
export function analyzeConfigurationExample(report: FileReport, block: CodeBlock, placement: Placement): void {
  if (!/^(json[c5]?|ya?ml|toml)$/.test(block.language) || !MAY_CONFIGURE.test(block.code)) return;
  const parse = (text: string) => tryOrUndefined(() => parseConfiguration(text, block.language).config);
  for (const entry of listEntries(parse(block.code) ?? parse(`{${block.code}}`), '', false)) {
    if (entry.kind !== 'command') continue;
    const code = escapeMarkers(toShell(entry));
    const span = locate(report.text, entry.anchor, block);
    analyzeExcerpts(report, 'shell', [
      { code, span, isCertain: false, rate: rateInstruction('shell', code, placement) },
    ]);
  }
}
