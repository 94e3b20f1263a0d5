/** Which checks one file gets. */
import { formatSize } from '../../../units.ts';
import { ARCHIVE_MAGIC, BINARY_FORMATS, BUNDLED_BINARY, DOCUMENT_NAME } from '../../rules/static/contents.ts';
import type { Answer, Job } from '../protocol.ts';
import { readCode } from './flow/program.ts';
import { withoutMarks } from './flow/value.ts';
import { readPackage, readPathFile } from './hooks.ts';
import { isInstructions, type Kind, kindOf } from './kinds.ts';
import { Notes } from './notes.ts';
import { findHiddenOrders, hiddenSpans } from './text/comments.ts';
import { findInvisibleText } from './text/invisible.ts';
import { findPipesInCode, findPipesInInstructions } from './text/pipes.ts';
import { findSecrets } from './text/secrets.ts';

function decode(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  return withoutMarks(new TextDecoder(encoding).decode(bytes).replaceAll('\r\n', '\n'));
}

/** Says whether the first bytes show a program or an archive. */
function checkFormat({ path }: Job, bytes: Buffer, notes: Notes): boolean {
  const start = bytes.toString('hex', 0, 1024);
  const [format] = BINARY_FORMATS.find(([, magic]) => magic.test(start)) ?? [];
  const isArchive = ARCHIVE_MAGIC.test(start);
  if (format) notes.add(BUNDLED_BINARY, { message: `This file is ${format}.`, evidence: path });
  else if (isArchive && !DOCUMENT_NAME.test(path)) notes.gap('Not read: archives are not opened.', true);
  return format !== undefined || isArchive;
}

function search(job: Job, kind: Kind, notes: Notes): void {
  findSecrets(notes);
  findInvisibleText(notes);
  if (kind === 'other-code') findPipesInCode(notes);
  // No agent is pointed to a dependency's README.
  if (job.isDependency || (kind !== 'data' && !isInstructions(job.path))) return;
  const hidden = kind === 'data' && !/\.(html?|svg|xml)$/i.test(job.path) ? [] : hiddenSpans(notes.text);
  findHiddenOrders(notes, hidden);
  findPipesInInstructions(notes, hidden);
}

function parse(job: Job, kind: Kind, notes: Notes): void {
  if (job.isCut) {
    notes.gap(`Too large: only its first ${formatSize(job.length)} were searched, as text.`, kind !== 'data');
  } else if (kind === 'other-code') {
    notes.gap('Searched only as text: there is no parser for its language.', true);
  } else if (kind === 'package') {
    readPackage(notes, job.isDependency);
  } else if (kind === 'pth') {
    readPathFile(notes);
  } else if (kind !== 'data' && kind !== 'instructions') {
    readCode(notes, kind, job.path);
  }
}

export function* examine(job: Job, bytes: Buffer): Generator<Answer> {
  const text = decode(bytes);
  const notes = new Notes(text);
  const kind = kindOf(job, text);
  const isBinary = checkFormat(job, bytes, notes) || text.slice(0, 8192).includes('\0');
  // A script or an instruction is read whatever its bytes, or one NUL would hide it. A model's weights end in `.pth` too.
  if (!isBinary || (kind !== 'data' && kind !== 'pth')) {
    search(job, kind, notes);
    yield notes.answer(false);
    try {
      parse(job, kind, notes);
    } catch (error) {
      const why = error instanceof RangeError ? 'it is nested too deeply' : 'it could not be parsed';
      notes.gap(`Read only in part: ${why}.`, true);
    }
    // What a parser missed may still be plain to see.
    if (notes.hasGaps && ['javascript', 'python', 'shell'].includes(kind)) findPipesInCode(notes);
  } else if (kind === 'pth') {
    readPathFile(notes);
  }
  yield notes.answer(true);
}
