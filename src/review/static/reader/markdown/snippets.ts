/** Reports the code and the links of a Markdown file, from which the host plans what to run. */
import { READER_LIMITS } from '../../limits.ts';
import { SHELL_LANGUAGE } from '../../protocol.ts';
import type { FileReport } from '../file-report.ts';
import type { MarkdownDocument } from './document.ts';
import { isQuotedExample } from './quoted-examples.ts';

const { evidenceLength, namesPerFile, snippetLength, snippetsLength } = READER_LIMITS;

export function listSnippets(report: FileReport, { code, links }: MarkdownDocument): void {
  let total = 0;
  for (const block of code) {
    // An agent runs !`command`, and a fence marked `!`, as it loads the file.
    const language = block.isInline && report.text.endsWith('!`', block.start) ? '!' : block.language.slice(0, 40);
    // Other inline code without a space or a dot is a name, and neither a command nor a path.
    const isName = block.isInline && !language && !/[ .]/.test(block.code);
    if (isName) continue;
    const { length } = block.code;
    if (length > Math.min(snippetLength, snippetsLength - total) || report.snippets.length >= namesPerFile) {
      report.hasMoreCommands ||= SHELL_LANGUAGE.test(language);
      continue;
    }
    total += length;
    report.snippets.push({
      code: block.code,
      language,
      isInline: block.isInline,
      line: report.lineAt(block.start),
      context: [...block.headings.slice(-2), block.introduction].join('\n').slice(0, evidenceLength),
      isQuotedExample: language !== '!' && isQuotedExample(block),
    });
  }
  report.links = [...new Set(links)].filter((link) => link.length <= 300).slice(0, namesPerFile);
}
