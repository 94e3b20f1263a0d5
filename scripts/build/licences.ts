import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function notice(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (!license && texts.length === 0) throw new Error(`${name} states no licence, so it cannot be bundled.`);
  return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}

/** The notices of the packages that own any of `files`. Their licences ask that a copy goes wherever their code does. */
export function licencesOf(files: string[]): string {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const sections = ['The bundles in this folder include these packages.', ...[...folders].sort().map(notice)];
  return `${sections.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
