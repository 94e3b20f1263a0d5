/** Where a SARIF result points. */
import { isAbsolute, parse, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Finding } from '../../review/report.ts';
import { visible } from './visible.ts';

export interface Folder {
  segments: string[];
  /** Only for a folder outside the repository, which a bare relative URI would wrongly place inside it. */
  base?: { id: string; uri: string };
}

export function folderOf(written: string, repository: string): Folder {
  const folder = resolve(repository, written);
  const below = relative(repository, folder);
  if (!isAbsolute(below) && below.split(sep)[0] !== '..') return { segments: below.split(sep) };
  const { root } = parse(folder);
  return {
    segments: folder.slice(root.length).split(sep),
    base: { id: `ROOT${root.replace(/\W/g, '').toUpperCase()}`, uri: pathToFileURL(root).href },
  };
}

/** Dot segments are dropped, so that no name can put a finding on a file outside the skill. */
function uriOf({ segments }: Folder, file: string): string {
  const path = [...segments, ...file.split('/')].filter((segment) => !['', '.', '..'].includes(segment));
  return path.map((segment) => encodeURIComponent(segment.toWellFormed())).join('/') || '.';
}

function regionsOf({ line, context, evidence }: Partial<Finding>) {
  if (line === undefined || line < 1) return {};
  const own = context?.lines[line - context.firstLine];
  const region = { startLine: line, snippet: { text: visible(own ?? evidence ?? '') } };
  // SARIF wants a context that holds the region, and more.
  if (!context || own === undefined || context.lines.length < 2) return { region };
  const contextRegion = {
    startLine: context.firstLine,
    endLine: context.firstLine + context.lines.length - 1,
    snippet: { text: context.lines.map((text) => visible(text)).join('\n') },
  };
  return { region, contextRegion };
}

/** Code scanning needs a location, so what has no file is put on the skill's folder. */
export function locationOf(folder: Folder, finding: Partial<Finding> = {}) {
  const artifactLocation = {
    uri: uriOf(folder, finding.file ?? ''),
    ...(folder.base && { uriBaseId: folder.base.id }),
  };
  return { physicalLocation: { artifactLocation, ...(finding.file !== undefined && regionsOf(finding)) } };
}
