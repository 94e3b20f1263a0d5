/** Downloads uv as the wheel that its makers publish, from the operator's index, without needing pip. */
import { hash } from 'node:crypto';
import { chmodSync, globSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import type { IndexSettings } from '../../../src/packages/protocol.ts';
import { OUTPUT_DIR, run } from './steps.ts';

/** The version that the default image has. An index that lacks it supplies its newest. */
const TESTED_VERSION = '0.14.0';
const MAX_PAGE_CHARS = 2 ** 25;

const toProjectUrl = (index: string) => `${index.replace(/\/$/, '')}/uv/`;

async function listLinks(page: string): Promise<URL[]> {
  const response = await fetch(page, { headers: { accept: 'text/html' } });
  const html = response.ok ? (await response.text()).slice(0, MAX_PAGE_CHARS) : '';
  const targets = Array.from(html.matchAll(/href=["']([^"']+)/g), ([, href = '']) => href.replaceAll('&amp;', '&'));
  return targets.flatMap((target) => URL.parse(target, response.url) ?? []);
}

export async function findFilesOrigin(index: string): Promise<string> {
  const wheel = (await listLinks(toProjectUrl(index))).find(({ pathname }) => pathname.endsWith('.whl'));
  if (!wheel) throw new Error(`${index} does not answer.`);
  return `${wheel.origin}/`;
}

async function findWheel({ indexes, findLinks }: IndexSettings): Promise<URL> {
  const libc = Object(process.report.getReport()).header.glibcVersionRuntime ? 'many' : 'musl';
  const pattern = new RegExp(`/uv-([\\d.]+)-py3-none-[^/]*${libc}linux[\\d_]+_${machine()}\\.[^/]*whl$`);
  for (const page of [...indexes.map(toProjectUrl), ...findLinks]) {
    const wheels = (await listLinks(page))
      .map((url) => ({ url, version: pattern.exec(url.pathname)?.[1] ?? '' }))
      .filter(({ version }) => version)
      .sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }));
    const wheel = wheels.find(({ version }) => version === TESTED_VERSION) ?? wheels[0];
    if (wheel) return wheel.url;
  }
  throw new Error('No index has a wheel of uv for this machine.');
}

export async function fetchUv(settings: IndexSettings): Promise<void> {
  const url = await findWheel(settings);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`The download of uv failed with status ${response.status}.`);
  const wheel = await response.bytes();
  const expected = /^#sha256=(\w+)$/.exec(url.hash)?.[1];
  if (expected && expected !== hash('sha256', wheel)) throw new Error("uv's wheel does not match its hash.");
  writeFileSync('/tmp/uv.whl', wheel);
  run('python3', ['-I', '-m', 'zipfile', '-e', '/tmp/uv.whl', '/tmp/uv']);
  const [program] = globSync('/tmp/uv/*.data/scripts/uv');
  if (!program) throw new Error("uv's wheel does not hold the program.");
  mkdirSync(`${OUTPUT_DIR}/bin`);
  chmodSync(program, 0o755);
  renameSync(program, `${OUTPUT_DIR}/bin/uv`);
}
