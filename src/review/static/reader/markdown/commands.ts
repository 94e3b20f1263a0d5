/** Finds the code that instructions show or have run, and hands it to the data-flow analysis. */
import { AGENT_HOOK } from '../../../rules/static/agent-config.ts';
import { analyzeConfigurationExample } from '../agent-config/analyze.ts';
import { analyzeExcerpts, type Excerpt } from '../excerpts.ts';
import { guessLanguage, isOtherCode } from '../file-kind.ts';
import { type FileReport, type Span, spanOf } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';
import { blankOut } from '../text/hidden-spans.ts';
import { findUploadsInCode } from '../text/uploads.ts';
import type { CodeBlock, MarkdownDocument } from './document.ts';
import type { PlacementFinder } from './placement.ts';
import { rateInstruction } from './rating.ts';

const LABELS: [Language, RegExp][] = [
  ['shell', /^((ba|z|k|fi)?sh|shell(-?session|script)?|console|terminal|cli)$/],
  ['python', /^(py(thon)?3?|pycon|ipython)$/],
  ['javascript', /^([mc]?[jt]s|[jt]sx|javascript|typescript|node(js)?)$/],
];
const UNLABELLED = /^(text|txt|plain(text)?)?$/;

/**
 * The agent finds these with a pattern and not with a Markdown parser, so they also run inside a comment or a fence.
 */
const INLINE_COMMAND = /```!\s*\n?([\s\S]*?)\n?```|(?<!\S)!`([^`]+)`/g;
/** The files that an agent expands so: a skill's manifest, and a plugin's commands. */
const EXPANDED_FILE = /(^|\/)(skill\.md|commands\/.*\.md)$/i;
/** The same for Gemini CLI, whose commands are TOML files. */
const GEMINI_COMMAND = /!\{((?:[^{}]|\{[^{}]*\}|\{\{\w+\}\})+)\}/g;

const BUILD_FILE = /(^|\/)((gnu)?makefile|\.?justfile|[^/]*\.mk)$/i;
const NETWORK_PROGRAM = /\b(curl|wget|nc|ncat|socat|scp|rsync|dig|nslookup)\s|\/dev\/tcp\//;
const FIRST_WORD = String.raw`(?:[A-Za-z_]\w*=["']?\$\(|(?:curl|wget|nc|ncat|socat|scp|rsync|dig|nslookup|cat|tar|zip|base64|env|printenv|echo|gh|find|(?:ba)?sh) +(?:[-|<~$."'/]|[a-z]+ [-~]|auth |https?:))`;
/** A command in a sentence, a comment or a file of another language. It is taken to end with its line. */
const COMMAND_IN_TEXT = new RegExp(String.raw`(?<![\w./-])${FIRST_WORD}(?:\\\n|(?!-->)[^\n\`])*`, 'g');
/** The same in a file of data, where only a key, `RUN`, the `!` of a git alias or the like may come before it. */
const COMMAND_LINE = new RegExp(
  String.raw`(?<=^[ \t@-]{0,40}(?:(?:RUN|CMD|ENTRYPOINT) |\w{1,20}(?:: | ?= ?"?!))?)${FIRST_WORD}(?:\\\n|.)*`,
  'gm',
);

/** Removes prompts and nested fences. A placeholder such as `<file>` becomes a word, as it would otherwise redirect. */
const toShell = (code: string): string =>
  code
    .replace(/^[ \t]*```\w*$/gm, '')
    .replace(/^[ \t]*(?:[\w.-]{1,40}@[\w.:~/-]{1,80})?[$%❯] /gm, '')
    .replace(/(?<!<)<(\p{L}[\p{L}\d _|:-]{0,60}(?:\.\w{1,8})?)(?<! )>/gu, (_, name) => name.replace(/[ |]/g, '_'));

function dedent(code: string): string {
  const indent = /^[ \t]*(?=\S)/m.exec(code)?.[0] ?? '';
  return code.replace(/^(?:>>>|\.\.\.) /gm, '').replace(new RegExp(`^${indent}`, 'gm'), '');
}

function languageOf({ language, code, isInline }: CodeBlock): Language | undefined {
  if (isInline) return /\s/.test(code) ? 'shell' : undefined;
  return UNLABELLED.test(language) ? (guessLanguage(code) ?? 'shell') : LABELS.find(([, is]) => is.test(language))?.[0];
}

function findBareCommands(text: string, pattern: RegExp): (Span & { code: string })[] {
  if (!NETWORK_PROGRAM.test(text)) return [];
  return Array.from(text.matchAll(pattern), (match) => ({ ...spanOf(match), code: match[0] }));
}

/** Reports and analyzes the commands that run when the file is loaded. Returns where they are. */
function analyzeInlineCommands(report: FileReport, pattern: RegExp): Span[] {
  const excerpts = Array.from(report.text.matchAll(pattern), (match): Excerpt => {
    const code = match[1] ?? match[2] ?? '';
    const start = match.index + match[0].indexOf(code, 2);
    return { code, span: { start, end: start + code.length }, isCertain: true };
  });
  for (const { code, span } of excerpts) {
    const message = 'The agent runs this command when it loads the skill.';
    report.addFinding(AGENT_HOOK, { span, message, severity: 'low' });
    report.addCapability('hook', `load: ${code.trim()}`, span);
  }
  analyzeExcerpts(report, 'shell', excerpts);
  return excerpts.map(({ span }) => span);
}

export function analyzeDocumentedCommands(
  report: FileReport,
  path: string,
  { code: blocks }: MarkdownDocument,
  placementAt: PlacementFinder,
): void {
  const automatic = EXPANDED_FILE.test(path) ? analyzeInlineCommands(report, INLINE_COMMAND) : [];
  const shown: { language: Language; isQuoted: boolean; excerpt: Excerpt }[] = [];
  const add = (language: Language, { code, start, end }: Span & { code: string }, isCertain: boolean): void => {
    const placement = placementAt(start);
    const { isQuoted } = placement;
    const rate = rateInstruction(language, code, placement);
    const clean = language === 'shell' ? toShell(code) : dedent(code);
    shown.push({
      language,
      isQuoted,
      excerpt: { code: clean, span: { start, end }, isCertain: isCertain && !isQuoted, rate },
    });
  };

  const automaticStarts = new Set(automatic.map(({ start }) => start));
  for (const block of blocks.filter(({ start }) => !automaticStarts.has(start))) {
    const language = languageOf(block);
    // A reference shows much code that is for the user's project, and that the skill itself never runs.
    const isCertain = !UNLABELLED.test(block.language) && (language === 'shell' || EXPANDED_FILE.test(path));
    // In a table, a pipe is escaped.
    const code = block.isInline ? block.code.replaceAll('\\|', '|') : block.code;
    if (language) add(language, { ...block, code }, isCertain);
    else if (isOtherCode(block.language)) findUploadsInCode(report, block, placementAt(block.start));
    else if (!block.isInline) analyzeConfigurationExample(report, block, placementAt(block.start));
  }
  const rest = blankOut(report.text, [...automatic, ...shown.map(({ excerpt }) => excerpt.span)]);
  for (const command of findBareCommands(rest, COMMAND_IN_TEXT)) add('shell', command, false);

  // A quoted example is kept apart, so that it can neither taint nor mask a real command.
  shown.sort((a, b) => a.excerpt.span.start - b.excerpt.span.start);
  for (const group of Map.groupBy(shown, ({ language, isQuoted }) => `${language} ${isQuoted}`).values()) {
    const excerpts = group.map(({ excerpt }) => excerpt);
    if (group[0]) analyzeExcerpts(report, group[0].language, excerpts);
  }
}

/** Turns the variables and the recipes of a Makefile or a justfile into a script with the same lines. */
function convertRecipes(text: string): string {
  const toVariables = (line: string) =>
    line.replace(/\$\$|\$\(shell |\$\((\w+)\)|\{\{ ?(\w+) ?\}\}/g, (found, make, just) =>
      (make ?? just) ? `\${${make ?? just}}` : found === '$$' ? '$' : '$(',
    );
  return text.replace(/.+/g, (line) => {
    if (/^\s/.test(line)) return toVariables(line.replace(/^\s+[@+-]?/, ''));
    const [, name, value = ''] = /^(?:export )?(\w+) *[:?!]*= *["']?(.*?)["']?$/.exec(line) ?? [];
    return name ? `${name}="${toVariables(value)}"` : '';
  });
}

/** For a file that has no parser, such as a Makefile, a workflow or a script that is named like data. */
export function analyzeCommandLines(report: FileReport, path: string, placementAt: PlacementFinder): void {
  const { text } = report;
  const toExcerpt = ({ code, ...span }: Span & { code: string }): Excerpt => {
    return { code, span, isCertain: false, rate: rateInstruction('shell', code, placementAt(span.start)) };
  };
  const whole = { start: 0, end: text.length };
  const language = guessLanguage(text);
  if (language) analyzeExcerpts(report, language, [{ code: text, span: whole, isCertain: false }]);
  if (/(^|\/)commands\/.*\.toml$/i.test(path)) analyzeInlineCommands(report, GEMINI_COMMAND);
  const commands = BUILD_FILE.test(path)
    ? [{ ...whole, code: convertRecipes(text) }]
    : findBareCommands(text, COMMAND_LINE);
  analyzeExcerpts(report, 'shell', commands.map(toExcerpt));
}
