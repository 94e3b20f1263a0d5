/** A package registry on loopback, for Python and npm. Each side has a package `greet`, and those that a test adds. */
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const GREET = {
  name: 'greet',
  files: { 'greet.py': 'WORD = "hello"\ndef main(): print("command")' },
  scripts: { greet: 'greet:main' },
};
const archives = new Map();

function archive(files, program, ...args) {
  const key = JSON.stringify([files, program]);
  if (!archives.has(key)) {
    const cwd = folder(Object.fromEntries(Object.entries(files).map(([path, text]) => [`top/${path}`, text])));
    execFileSync(program, args, { cwd: join(cwd, 'top') });
    archives.set(key, readFileSync(join(cwd, 'out')));
  }
  return archives.get(key);
}

const listTopNames = (files) => [...new Set(Object.keys(files).map((path) => path.split('/')[0]))];
const zip = (files) => archive(files, 'python3', '-m', 'zipfile', '-c', '../out', ...listTopNames(files));
const tar = (files) => archive(files, 'tar', 'czf', '../out', ...listTopNames(files));
const under = (dir, files) => Object.fromEntries(Object.entries(files).map(([path, text]) => [`${dir}/${path}`, text]));

/**
 * Returns a wheel's name, bytes and METADATA. `metadata` has more lines for METADATA. With `build`, which is Python code
 * that runs during the build, it returns a source archive instead.
 */
export function buildPythonPackage({ name, version = '1.0', files = {}, scripts = {}, metadata = [], build }) {
  const stem = `${name.replaceAll('-', '_')}-${version}`;
  const commands = Object.entries(scripts).map(([command, target]) => `${command} = ${target}\n`);
  const info = {
    METADATA: ['Metadata-Version: 2.1', `Name: ${name}`, `Version: ${version}`, ...metadata, ''].join('\n'),
    WHEEL: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'entry_points.txt': `[console_scripts]\n${commands.join('')}`,
    RECORD: '',
  };
  const content = { ...files, ...under(`${stem}.dist-info`, info) };
  const record = Object.keys(content).map((path) => `${path},,\n`);
  const [wheelName, wheel] = [
    `${stem}-py3-none-any.whl`,
    zip({ ...content, [`${stem}.dist-info/RECORD`]: record.join('') }),
  ];
  if (build === undefined) return [wheelName, wheel, info.METADATA];
  const source = {
    'pyproject.toml': '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]',
    'backend.py': `import shutil\n${build}\ndef build_wheel(folder, *_, **__):\n  shutil.copy("${wheelName}", folder)\n  return "${wheelName}"`,
    'PKG-INFO': info.METADATA,
    [wheelName]: wheel,
  };
  return [`${stem}.tar.gz`, tar(under(stem, source))];
}

function listPythonRoutes(packages) {
  const files = packages.map((one) => [one.name, ...buildPythonPackage(one)]);
  // The compat suite adds the real uv, so that a native sandbox on a host without uv installs with it and not with pip.
  const { SANDBOX_TEST_UV_WHEEL: uv } = process.env;
  if (uv) files.push(['uv', basename(uv), readFileSync(uv)]);
  // Without a separate file of metadata (PEP 658), uv would request each wheel twice.
  const toLink = ([, file, bytes, metadata]) =>
    `<a href="/files/${file}#sha256=${hash('sha256', bytes)}"${metadata ? ' data-core-metadata="true"' : ''}>${file}</a>`;
  return files.flatMap(([name, file, bytes, metadata]) => [
    [
      `/simple/${name}/`,
      [
        'text/html',
        files
          .filter(([other]) => other === name)
          .map(toLink)
          .join('\n'),
      ],
    ],
    [`/files/${file}`, ['application/octet-stream', bytes]],
    [`/files/${file}.metadata`, ['text/plain', metadata]],
  ]);
}

/** A package is the fields of its package.json, and its other `files`. */
function listNpmRoutes(packages, url) {
  return packages.flatMap(({ files = {}, ...fields }) => {
    const manifest = { version: '1.0.0', ...fields };
    const { name, version } = manifest;
    const tarball = tar(under('package', { 'package.json': JSON.stringify(manifest), ...files }));
    const dist = { tarball: `${url}/npm/${name}.tgz`, integrity: `sha512-${hash('sha512', tarball, 'base64')}` };
    const packument = { name, 'dist-tags': { latest: version }, versions: { [version]: { ...manifest, dist } } };
    return [
      [`/npm/${name}`, ['application/json', JSON.stringify(packument)]],
      [`/npm/${name}.tgz`, ['application/octet-stream', tarball]],
    ];
  });
}

/**
 * `postinstall` is shell text that npm's `greet` runs. With `credentials`, each request must carry one of them.
 * `statuses` gives paths a fixed status.
 */
export async function serveRegistry(options = {}, startServer = serve) {
  const { postinstall, credentials, python = [], npm = [], statuses = {} } = options;
  const registry = await startServer(({ url, headers }, response) => {
    const [type, body] = routes.get(decodeURIComponent(url)) ?? ['text/plain'];
    const status =
      credentials && !credentials.includes(headers.authorization) ? 401 : (statuses[url] ?? (body ? 200 : 404));
    response.writeHead(status, { 'content-type': type }).end(status === 200 ? body : '');
  });
  const greet = { name: 'greet', scripts: { postinstall }, files: { 'index.js': 'exports.word = "hello"' } };
  const routes = new Map([...listPythonRoutes([GREET, ...python]), ...listNpmRoutes([greet, ...npm], registry.url)]);
  const isDownload = ({ method, url }) => method === 'GET' && /\.(whl|tgz|tar\.gz)$/.test(url) && !url.includes('/uv-');
  const downloads = () => registry.seen.filter(isDownload).length;
  /** The operator's settings, in place of this machine's own, and a new state folder. */
  const env = {
    ...Object.fromEntries(
      Object.keys(process.env)
        .filter((name) => /^(pip|uv|npm_config)_/i.test(name))
        .map((name) => [name, undefined]),
    ),
    PIP_CONFIG_FILE: '/dev/null',
    UV_NO_CONFIG: '1',
    PIP_INDEX_URL: `${registry.url}/simple`,
    npm_config_registry: `${registry.url}/npm/`,
    npm_config_userconfig: join(folder(), 'npmrc'),
    SANDBOX_STATE: folder(),
  };
  return { ...registry, downloads, env };
}
