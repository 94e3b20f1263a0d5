/**
 * Lists the links that stand where a skill expects to have installed packages into its own folder, which is read-only.
 * A skill gets only those that its files mention, because a script that copies or lists its folder sees them too.
 */
import { findLocalPackages } from '../../packages/declarations/npm-local.ts';
import { DeclarationReader } from '../../packages/declarations/reader.ts';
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
  const reader = new DeclarationReader(files);
  const listModuleLinks = (dir: string) => {
    const path = `${dir}package.json`;
    const { dirs: local } = findLocalPackages(reader, path, reader.readJson(path, 'package.json')?.dependencies);
    // Node finds the installed packages further up, in /node_modules.
    if (local.size > 0) return Array.from(local, ([name, to]) => [`${dir}node_modules/${name}`, `${SKILL_DIR}/${to}`]);
    return mentions('node_modules') ? [[`${dir}node_modules`, `${CALL_DIR}/deps/node_modules`]] : [];
  };
  const links = [
    ...projectDirs.flatMap(listModuleLinks),
    ...(mentions('venv') ? dirs : []).flatMap((dir) => ['.venv', 'venv'].map((name) => [dir + name, VENV_DIR])),
  ];
  // The host's file system may ignore letter case.
  const isTaken = (link: string) => paths.some((path) => `${path.toLowerCase()}/`.startsWith(`${link.toLowerCase()}/`));
  return links.flatMap(([path = '', target = '']) => (isTaken(path) ? [] : { path: `${SKILL_DIR}/${path}`, target }));
}

export function listPackageLinks(snapshot: Snapshot): LoadedFile[] {
  const links = cache.get(snapshot) ?? findLinks(snapshot);
  cache.set(snapshot, links);
  return links;
}
