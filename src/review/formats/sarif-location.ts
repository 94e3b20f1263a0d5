/** Builds the `location` objects of SARIF results. */
import { parse, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isWithin } from '../../paths.ts';
import type { Finding } from '../report.ts';
import { toVisibleText } from './visible-text.ts';

export interface SarifFolder {
  segments: string[];
  /** Set only for a folder outside the repository, where a plain relative URI would wrongly point inside it. */
  base?: { id: string; uri: string };
}

export function toSarifFolder(path: string, repository: string): SarifFolder {
  const dir = resolve(repository, path);
  if (isWithin(repository, dir)) return { segments: relative(repository, dir).split(sep) };
  const { root } = parse(dir);
  return {
    segments: dir.slice(root.length).split(sep),
    base: { id: `ROOT${root.replace(/\W/g, '').toUpperCase()}`, uri: pathToFileURL(root).href },
  };
}

/** Drops `.` and `..` segments, so that a crafted file name cannot attach a finding to a file outside the skill. */
function toUri({ segments }: SarifFolder, file: string): string {
  const path = [...segments, ...file.split('/')].filter((segment) => !['', '.', '..'].includes(segment));
  return path.map((segment) => encodeURIComponent(segment.toWellFormed())).join('/') || '.';
}

function toRegions({ line, context, evidence }: Partial<Finding>) {
  if (line === undefined || line < 1) return {};
  const lineText = context?.lines[line - context.firstLine];
  const region = { startLine: line, snippet: { text: toVisibleText(lineText ?? evidence ?? '') } };
  // SARIF requires `contextRegion` to be strictly larger than `region`.
  if (!context || lineText === undefined || context.lines.length < 2) return { region };
  const contextRegion = {
    startLine: context.firstLine,
    endLine: context.firstLine + context.lines.length - 1,
    snippet: { text: context.lines.map((text) => toVisibleText(text)).join('\n') },
  };
  return { region, contextRegion };
}

/** GitHub code scanning requires a location, so a finding without a file points at the skill's folder. */
export function toLocation(dir: SarifFolder, finding: Partial<Finding> = {}) {
  const artifactLocation = {
    uri: toUri(dir, finding.file ?? ''),
    ...(dir.base && { uriBaseId: dir.base.id }),
  };
  return { physicalLocation: { artifactLocation, ...(finding.file !== undefined && toRegions(finding)) } };
}
