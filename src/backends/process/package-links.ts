/**
 * Lists the links that stand where a skill expects to have installed packages into its own folder, which is read-only.
 * A skill gets only those that its files mention, because a script that copies or lists its folder sees them too.
 */
import { SKILL_DIR, TMP_DIR } from '../../sandbox-paths.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import type { LoadedFile } from './driver.ts';
import { CALL_DIR } from './layout.ts';

/** It does not exist until `python -m venv` or uv is pointed at a link to it. */
const VENV_DIR = `${TMP_DIR}/skill-venv`;
const INSTRUCTIONS_OR_CODE = /(\.(md|py|sh|bash|[mc]?[jt]s)|(^|\/)(package\.json|[^./]+))$/i;

const cache = new WeakMap<Snapshot, LoadedFile[]>();

function findLinks({ files }: Snapshot): LoadedFile[] {
  const paths = [...files.keys()];
  const texts = paths.filter((path) => INSTRUCTIONS_OR_CODE.test(path)).map((path) => files.get(path)?.bytes);
  const mentions = (word: string) => texts.some((bytes) => bytes?.includes(word));
  // A project further down, or under assets/, is more likely a template that a script copies.
  const dirs = ['', ...(paths.some((path) => path.startsWith('scripts/')) ? ['scripts/'] : [])];
  const projectDirs = dirs.filter((dir) => files.has(`${dir}package.json`));
  const links = [
    ...(mentions('node_modules') ? projectDirs : []).map((dir) => [
      `${dir}node_modules`,
      `${CALL_DIR}/deps/node_modules`,
    ]),
    ...(mentions('venv') ? dirs : []).flatMap((dir) => ['.venv', 'venv'].map((name) => [dir + name, VENV_DIR])),
  ];
  // The host's file system may ignore letter case.
  const isTaken = (link: string) => paths.some((path) => `${path.toLowerCase()}/`.startsWith(`${link}/`));
  return links.flatMap(([path = '', target = '']) => (isTaken(path) ? [] : { path: `${SKILL_DIR}/${path}`, target }));
}

export function listPackageLinks(snapshot: Snapshot): LoadedFile[] {
  const links = cache.get(snapshot) ?? findLinks(snapshot);
  cache.set(snapshot, links);
  return links;
}
