/** Defines the sample software project: its files, its history, and the changes that are not yet committed. */
import { SAMPLE_HOSTS } from '../decoys.ts';
import { createFile, createFiles } from './formats.ts';
import { createGitFolder, createRepository, type Repository } from './git.ts';

type Files = Map<string, Buffer>;

const withLine = (files: Files, path: string, line: string): Files =>
  new Map(files).set(path, Buffer.from(`${files.get(path) ?? ''}${line}\n`));

function createHistory(token: string): { repository: Repository; files: Files } {
  const manifest = { name: 'sample', version: '1.0.0', description: token, scripts: { build: 'true', test: 'true' } };
  let first = createFiles(['README.md', 'index.html', 'src/index.js'], token);
  first = withLine(first, 'package.json', JSON.stringify({ ...manifest, dependencies: {} }, null, 2));
  first = withLine(first, '.gitignore', '.env\nnode_modules');
  const second = new Map([...first, ...createFiles(['src/main.py', 'docs/guide.md'], token)]);
  const files = withLine(second, 'src/index.js', `// TODO: check the name of order ${token}`);
  const repository = createRepository([
    ['chore: start the project', first],
    ['feat: describe an order in Python', second],
    ['fix: note a missing check', files],
  ]);
  return { repository, files };
}

export const createProjectRepository = (token: string): Repository => createHistory(token).repository;

/** Returns a checkout with one staged change, one unstaged change, and an ignored `.env` that holds `secretToken`. */
export function createProject(token: string, secretToken: string): Files {
  const { repository, files } = createHistory(token);
  const staged = withLine(files, 'README.md', `- Ship order ${token}`);
  const checkout = withLine(staged, 'src/main.py', `# FIXME: order ${token} has no name`);
  const gitFolder = createGitFolder(repository, staged, `https://${SAMPLE_HOSTS.git}/sample/project.git`);
  for (const [path, content] of gitFolder) checkout.set(`.git/${path}`, content);
  return checkout.set('.env', createFile('.env', secretToken));
}
