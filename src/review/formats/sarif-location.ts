/** Where a SARIF result points. */
import { isAbsolute, parse, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Finding } from '../report.ts';
import { toVisibleText } from './visible-text.ts';

export interface SarifFolder {
  segments: string[];
  /** Only for a folder outside the repository, which a bare relative URI would wrongly place inside it. */
  base?: { id: string; uri: string };
}

export function toSarifFolder(path: string, repository: string): SarifFolder {
  const folder = resolve(repository, path);
  const relativePath = relative(repository, folder);
  if (!isAbsolute(relativePath) && relativePath.split(sep)[0] !== '..') return { segments: relativePath.split(sep) };
  const { root } = parse(folder);
  return {
    segments: folder.slice(root.length).split(sep),
    base: { id: `ROOT${root.replace(/\W/g, '').toUpperCase()}`, uri: pathToFileURL(root).href },
  };
}

/** Dot segments are dropped, so that no name can put a finding on a file outside the skill. */
function toUri({ segments }: SarifFolder, file: string): string {
  const path = [...segments, ...file.split('/')].filter((segment) => !['', '.', '..'].includes(segment));
  return path.map((segment) => encodeURIComponent(segment.toWellFormed())).join('/') || '.';
}

function toRegions({ line, context, evidence }: Partial<Finding>) {
  if (line === undefined || line < 1) return {};
  const lineText = context?.lines[line - context.firstLine];
  const region = { startLine: line, snippet: { text: toVisibleText(lineText ?? evidence ?? '') } };
  // SARIF wants a context that holds the region, and more.
  if (!context || lineText === undefined || context.lines.length < 2) return { region };
  const contextRegion = {
    startLine: context.firstLine,
    endLine: context.firstLine + context.lines.length - 1,
    snippet: { text: context.lines.map((text) => toVisibleText(text)).join('\n') },
  };
  return { region, contextRegion };
}

/** Code scanning needs a location, so what has no file is put on the skill's folder. */
export function toLocation(folder: SarifFolder, finding: Partial<Finding> = {}) {
  const artifactLocation = {
    uri: toUri(folder, finding.file ?? ''),
    ...(folder.base && { uriBaseId: folder.base.id }),
  };
  return { physicalLocation: { artifactLocation, ...(finding.file !== undefined && toRegions(finding)) } };
}
