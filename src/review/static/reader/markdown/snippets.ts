/** Reports the code and the links of a Markdown file, from which the host plans what to run. */
import { READER_LIMITS } from '../../limits.ts';
import type { FileReport } from '../file-report.ts';
import type { MarkdownDocument } from './document.ts';
import { isQuotedExample } from './quoted-examples.ts';

const { evidenceLength, namesPerFile, snippetLength, snippetsLength } = READER_LIMITS;

export function listSnippets(report: FileReport, { code, links }: MarkdownDocument): void {
  let total = 0;
  // Inline code without a space or a dot is a name, and neither a command nor a path.
  for (const block of code.filter(({ code, isInline }) => !isInline || /[ .]/.test(code))) {
    if (block.code.length > snippetLength) continue;
    total += block.code.length;
    if (total > snippetsLength || report.snippets.length >= namesPerFile) break;
    report.snippets.push({
      code: block.code,
      language: block.language.slice(0, 40),
      isInline: block.isInline,
      line: report.lineAt(block.start),
      context: [...block.headings.slice(-2), block.introduction].join('\n').slice(0, evidenceLength),
      isQuotedExample: isQuotedExample(block),
    });
  }
  report.links = [...new Set(links)].filter((link) => link.length <= 300).slice(0, namesPerFile);
}
