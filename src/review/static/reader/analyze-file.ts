/** Runs the static checks that apply to one file: binary format, text searches, then parsing and data-flow analysis. */
import { formatSize } from '../../../units.ts';
import { ARCHIVE_MAGIC, BINARY_FORMATS, BUNDLED_BINARY } from '../../rules/static/contents.ts';
import { decodeText } from '../decode-text.ts';
import type { ReadRequest, ReadResponse } from '../protocol.ts';
import { analyzeConfiguration } from './agent-config/analyze.ts';
import { findDependencySources } from './dependency-sources.ts';
import { classifyFile, type FileKind, isInstructions } from './file-kind.ts';
import { FileReport, type Span } from './file-report.ts';
import { analyzeProgram } from './flow/program.ts';
import { escapeMarkers } from './flow/value.ts';
import { analyzePackageJson, analyzePthFile } from './install-hooks.ts';
import { analyzeCommandLines, analyzeDocumentedCommands } from './markdown/commands.ts';
import { type MarkdownDocument, parseMarkdown } from './markdown/document.ts';
import { createPlacementFinder, type PlacementFinder } from './markdown/placement.ts';
import { listSnippets } from './markdown/snippets.ts';
import { findOrders } from './prose/find-orders.ts';
import { splitScriptSentences, splitSentences } from './prose/sentences.ts';
import { findHiddenSpans } from './text/hidden-spans.ts';
import { findInvisibleText } from './text/invisible.ts';
import { findPipesInCode, findPipesInInstructions } from './text/pipes.ts';
import { findSecrets } from './text/secrets.ts';
import { findUploadsInCode } from './text/uploads.ts';

/** Reports compiled code. Returns whether the file is compiled code or an archive, whose members are read separately. */
function checkBinaryFormat({ path }: ReadRequest, bytes: Buffer, report: FileReport): boolean {
  const start = bytes.toString('hex', 0, 1024);
  const [format] = BINARY_FORMATS.find(([, magic]) => magic.test(start)) ?? [];
  if (format) report.addFinding(BUNDLED_BINARY, { message: `This file is ${format}.`, evidence: path });
  return format !== undefined || ARCHIVE_MAGIC.test(start);
}

/** What the checks of one file share. */
interface Reading {
  request: ReadRequest;
  kind: FileKind;
  report: FileReport;
  /** Set for instructions that an agent may be given, which excludes a dependency's README. */
  document: MarkdownDocument | undefined;
  hidden: Span[];
  placementAt: PlacementFinder;
}

function startReading(request: ReadRequest, kind: FileKind, report: FileReport): Reading {
  const { path, isDependency, summary } = request;
  const document = !isDependency && isInstructions(path) ? parseMarkdown(report.text) : undefined;
  const hidden =
    document || (!isDependency && /\.(html?|svg|xml)$/i.test(path)) ? findHiddenSpans(report.text, document) : [];
  const placementAt = createPlacementFinder(report.text, summary, hidden, document);
  return { request, kind, report, document, hidden, placementAt };
}

function searchText({ request, kind, report, document, hidden, placementAt }: Reading): void {
  findSecrets(report);
  findInvisibleText(report);
  if (kind === 'other-code') findPipesInCode(report);
  if (request.isDependency) return;
  if (kind === 'other-code') findUploadsInCode(report, { start: 0, end: report.text.length }, placementAt(0));
  findDependencySources(report, request, kind, placementAt);
  const isText = kind === 'data' || document !== undefined;
  const sentences = isText ? splitSentences(report.text, hidden, document) : splitScriptSentences(report.text);
  findOrders(report, sentences, request.summary);
  if (isText) findPipesInInstructions(report, placementAt);
}

/** Analyzes the commands and the configuration in a file that is not itself a program. */
function analyzeText({ request, report, document, placementAt }: Reading): void {
  if (request.isDependency) return;
  if (document) listSnippets(report, document);
  analyzeConfiguration(report, request, document?.frontMatter);
  if (document) analyzeDocumentedCommands(report, request.path, document, placementAt);
  if (!document || /\.txt$/i.test(request.path)) analyzeCommandLines(report, request.path, placementAt);
}

function analyzeCode(reading: Reading): void {
  const { request, kind, report } = reading;
  if (request.isTruncated)
    report.addGap(`Too large: only its first ${formatSize(request.length)} were searched, as text.`, kind !== 'data');
  else if (kind === 'other-code') report.addGap('Searched only as text: there is no parser for its language.', true);
  else if (kind === 'package') analyzePackageJson(report, request);
  else if (kind === 'pth') analyzePthFile(report);
  else if (kind === 'instructions' || kind === 'data') analyzeText(reading);
  else analyzeProgram(report, kind, request.path);
}

export function* analyzeFile(request: ReadRequest, bytes: Buffer): Generator<ReadResponse> {
  const text = escapeMarkers(decodeText(bytes));
  const report = new FileReport(text);
  const kind = classifyFile(request, text);
  const isBinary = checkBinaryFormat(request, bytes, report) || text.slice(0, 8192).includes('\0');
  // Scripts and instructions are analyzed even if they look binary, or a single NUL byte would hide them. A binary
  // `.pth` file is usually model weights, so it only gets the check for Python's import lines.
  if (!isBinary || (kind !== 'data' && kind !== 'pth')) {
    const reading = startReading(request, kind, report);
    searchText(reading);
    yield report.toResponse(false);
    try {
      analyzeCode(reading);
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
