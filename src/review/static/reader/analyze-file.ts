/** Runs the static checks that apply to one file: binary format, text searches, then parsing and data-flow analysis. */
import { formatSize } from '../../../units.ts';
import { ARCHIVE_MAGIC, BINARY_FORMATS, BUNDLED_BINARY } from '../../rules/static/contents.ts';
import type { ReadRequest, ReadResponse } from '../protocol.ts';
import { classifyFile, type FileKind, isInstructions } from './file-kind.ts';
import { FileReport } from './file-report.ts';
import { analyzeProgram } from './flow/program.ts';
import { escapeMarkers } from './flow/value.ts';
import { analyzePackageJson, analyzePthFile } from './install-hooks.ts';
import { parseMarkdown } from './markdown/document.ts';
import { listSnippets } from './markdown/snippets.ts';
import { findOrders } from './prose/find-orders.ts';
import { findHiddenSpans } from './text/hidden-instructions.ts';
import { findInvisibleText } from './text/invisible.ts';
import { findPipesInCode, findPipesInInstructions } from './text/pipes.ts';
import { findSecrets } from './text/secrets.ts';

function decode(bytes: Buffer): string {
  const byteOrderMark = bytes.toString('hex', 0, 2);
  const encoding = byteOrderMark === 'fffe' ? 'utf-16le' : byteOrderMark === 'feff' ? 'utf-16be' : 'utf-8';
  return escapeMarkers(new TextDecoder(encoding).decode(bytes).replaceAll('\r\n', '\n'));
}

/** Reports compiled code. Returns whether the file is compiled code or an archive, whose members are read separately. */
function checkBinaryFormat({ path }: ReadRequest, bytes: Buffer, report: FileReport): boolean {
  const start = bytes.toString('hex', 0, 1024);
  const [format] = BINARY_FORMATS.find(([, magic]) => magic.test(start)) ?? [];
  if (format) report.addFinding(BUNDLED_BINARY, { message: `This file is ${format}.`, evidence: path });
  return format !== undefined || ARCHIVE_MAGIC.test(start);
}

function searchText(request: ReadRequest, kind: FileKind, report: FileReport): void {
  findSecrets(report);
  findInvisibleText(report);
  if (kind === 'other-code') findPipesInCode(report);
  // An agent is never told to read a dependency's README, so instructions in one are not checked.
  if (request.isDependency || (kind !== 'data' && !isInstructions(request.path))) return;
  const hidden = kind === 'data' && !/\.(html?|svg|xml)$/i.test(request.path) ? [] : findHiddenSpans(report.text);
  findOrders(report, hidden, isInstructions(request.path) ? parseMarkdown(report.text) : undefined);
  findPipesInInstructions(report, hidden);
}

function analyzeInstructions(report: FileReport): void {
  const document = parseMarkdown(report.text);
  listSnippets(report, document);
}

function analyzeCode(request: ReadRequest, kind: FileKind, report: FileReport): void {
  if (request.isTruncated)
    report.addGap(`Too large: only its first ${formatSize(request.length)} were searched, as text.`, kind !== 'data');
  else if (kind === 'other-code') report.addGap('Searched only as text: there is no parser for its language.', true);
  else if (kind === 'package') analyzePackageJson(report, request.isDependency);
  else if (kind === 'pth') analyzePthFile(report);
  else if (kind === 'instructions') analyzeInstructions(report);
  else if (kind !== 'data') analyzeProgram(report, kind, request.path);
}

export function* analyzeFile(request: ReadRequest, bytes: Buffer): Generator<ReadResponse> {
  const text = decode(bytes);
  const report = new FileReport(text);
  const kind = classifyFile(request, text);
  const isBinary = checkBinaryFormat(request, bytes, report) || text.slice(0, 8192).includes('\0');
  // Scripts and instructions are analyzed even if they look binary, or a single NUL byte would hide them. A binary
  // `.pth` file is usually model weights, so it only gets the check for Python's import lines.
  if (!isBinary || (kind !== 'data' && kind !== 'pth')) {
    searchText(request, kind, report);
    yield report.toResponse(false);
    try {
      analyzeCode(request, kind, report);
    } catch (error) {
      const why = error instanceof RangeError ? 'it is nested too deeply' : 'it could not be parsed';
      report.addGap(`Read only in part: ${why}.`, true);
    }
    // If parsing was incomplete, fall back to searching the text for dangerous commands.
    if (report.hasGaps && ['javascript', 'python', 'shell'].includes(kind)) findPipesInCode(report);
  } else if (kind === 'pth') {
    analyzePthFile(report);
  }
  yield report.toResponse(true);
}
