/** Builds the `location` objects of SARIF results. */
import { parse, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isWithin } from '../../paths.ts';
import { MEMBER_SEPARATOR } from '../files/archives.ts';
import type { Finding } from '../report.ts';
import { toVisibleText } from './visible-text.ts';

export interface SarifFolder {
  segments: string[];
  /** Set only for a folder outside the repository, such as one at a git URL, where a plain relative URI would wrongly point inside it. */
  base?: { id: string; uri: string };
}

export function toSarifFolder(path: string, repository: string): SarifFolder {
  const url = /^\w+:\/\//.test(path) && URL.parse(path);
  if (url) {
    const site = `${url.protocol}//${url.host}/`;
    return {
      segments: path.slice(site.length).split('/'),
      base: { id: site.replace(/\W+/g, '_').toUpperCase(), uri: site },
    };
  }
  const dir = resolve(repository, path);
  if (isWithin(repository, dir)) return { segments: relative(repository, dir).split(sep) };
  const { root } = parse(dir);
  return {
    segments: dir.slice(root.length).split(sep),
    base: { id: `ROOT${root.replace(/\W/g, '').toUpperCase()}`, uri: pathToFileURL(root).href },
  };
}

/** Only a file of the skill's plugin starts with `..`. Any later one is dropped, so that a name cannot lead elsewhere. */
function toUri({ segments }: SarifFolder, file: string): string {
  const levelsUp = (/^(\.\.\/)*/.exec(file)?.[0].length ?? 0) / '../'.length;
  const folder = segments.slice(0, Math.max(0, segments.length - levelsUp));
  const path = [...folder, ...file.split('/')].filter((segment) => !['', '.', '..'].includes(segment));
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
  // A member of an archive has no path that a viewer could open, so its finding points at the archive.
  const [file = '', member] = finding.file?.split(MEMBER_SEPARATOR) ?? [];
  const artifactLocation = {
    uri: toUri(dir, file),
    ...(dir.base && { uriBaseId: dir.base.id }),
  };
  return { physicalLocation: { artifactLocation, ...(file !== '' && member === undefined && toRegions(finding)) } };
}
