/** Collects the licence notices of bundled packages, which must be distributed with their code. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function readNotice(dir: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
  const texts = readdirSync(dir)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .map((file) => readFileSync(join(dir, file), 'utf8').trim());
  if (!license && texts.length === 0) throw new Error(`${name} states no licence, so it cannot be bundled.`);
  return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}

/** Returns the notices of the packages that contain any of `files`. */
export function collectLicences(files: string[]): string {
  const dirs = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const sections = ['The bundles in this folder include these packages.', ...[...dirs].sort().map(readNotice)];
  return `${sections.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
