/** Implements Node's module resolution over the list of the skill's files. It never touches a real file system. */
import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { parseJson } from '../../../src/json.ts';
import { MODULES } from '../guest/provided.ts';
import { findImportStubs } from './import-stubs.ts';
import { LoadError, type LoadMethod } from './load-error.ts';
import { STUB_PREFIX, withQuery } from './module-ids.ts';
import { resolvePackageMap } from './package-maps.ts';

/** A skill's package.json files are untrusted, so a field may have any type. */
type PackageJson = Partial<Record<'name' | 'type' | 'main' | 'exports' | 'imports', unknown>>;

/** Node requires an extension in `import`, but skills for tsx or Bun omit it, or write `.js` for a `.ts` file. */
const EXTENSIONS = ['.js', '.json', '.ts', '.mjs', '.cjs', '.mts', '.cts'];

function* ancestorDirs(path: string): Generator<string> {
  for (let dir = posix.dirname(path); `${dir}/`.startsWith('/skill/'); dir = posix.dirname(dir)) yield dir;
}

/** An `import` specifier is a URL, which may have escapes and a query. A `require` specifier is a plain path. */
function toPath(specifier: string, method: LoadMethod): string {
  if (specifier.startsWith('file:')) return unescapeUrl(new URL(specifier).pathname);
  return method === 'import' ? unescapeUrl(specifier.replace(/[?#].*/s, '')) : specifier;
}

function confineToSkill(path: string, specifier: string, from: string): string {
  if (`${path}/`.startsWith('/skill/')) return path;
  const message = `'${specifier}', imported from ${from}, leads out of the skill.`;
  throw new LoadError('path-escape', 'MODULE_NOT_FOUND', message);
}

export class Resolver {
  /** Links that lead into the skill from outside it. */
  links: { path: string; target: string }[] = [];
  readonly #files: Set<string>;
  readonly #read: (path: string) => string;
  readonly #packages = new Map<string, PackageJson>();
  readonly #resolved = new Map<string, string>();
  /** Bounds the total length of `#resolved`'s keys, because a skill can compute unlimited specifiers at run time. */
  #cacheSpaceLeft = 4 * 2 ** 20;

  constructor(files: string[], read: (path: string) => string) {
    this.#files = new Set(files.map((file) => `/skill/${file}`));
    this.#read = read;
  }

  /** Returns a module id (see module-ids.ts). Throws a `LoadError` if there is no such module. */
  resolve(specifier: string, from: string, method: LoadMethod): string {
    if (method === 'import' && specifier.startsWith('data:')) return specifier;
    // The cache outlives the call, so different arguments must never produce the same key.
    const key = JSON.stringify([method, from, specifier]);
    const cached = this.#resolved.get(key);
    const found = cached ?? this.#find(specifier, from, method);
    if (!found) {
      const code = method === 'import' ? 'ERR_MODULE_NOT_FOUND' : 'MODULE_NOT_FOUND';
      throw new LoadError('not-found', code, `Cannot find module '${specifier}', imported from ${from}.`);
    }
    if (!cached && key.length <= this.#cacheSpaceLeft) {
      this.#cacheSpaceLeft -= key.length;
      this.#resolved.set(key, found);
    }
    return found;
  }

  has(path: string): boolean {
    return this.#files.has(path);
  }

  hasPackage(name: string, from: string): boolean {
    return ancestorDirs(from).some((dir) => this.has(`${dir}/node_modules/${name}/package.json`));
  }

  /** The `type` of the nearest package.json. */
  packageType(path: string): unknown {
    return this.#findPackageScope(path)?.pkg.type;
  }

  #find(specifier: string, from: string, method: LoadMethod): string | undefined {
    if (specifier.startsWith('node:') && !isBuiltin(specifier))
      throw new LoadError('not-found', 'ERR_UNKNOWN_BUILTIN_MODULE', `No such built-in module: ${specifier}`);
    if (method === 'import' && /^(?!file:|node:)[a-z]+:/.test(specifier)) {
      const message = `'${specifier}', imported from ${from}, is not a file:, data: or node: URL.`;
      throw new LoadError('not-found', 'ERR_UNSUPPORTED_ESM_URL_SCHEME', message);
    }
    if (isBuiltin(specifier)) {
      const name = specifier.replace(/^node:/, '');
      if (Object.hasOwn(MODULES, name)) return `node:${name}`;
      if (findImportStubs(name, from)) return `${STUB_PREFIX}node:${name}`;
      const message = `The module '${name}', imported from ${from}, is not provided in the isolate.`;
      throw new LoadError('unsupported', 'ERR_UNKNOWN_BUILTIN_MODULE', message);
    }
    if (specifier.startsWith('#')) {
      const scope = this.#findPackageScope(from);
      const file = `${scope?.dir}/package.json`;
      return scope && this.#find(resolvePackageMap(scope.pkg.imports, specifier, method, file), file, method);
    }
    if (!/^(\.{1,2}(\/|$)|\/|file:)/.test(specifier)) {
      const found = this.#findInPackages(specifier, from, method);
      return found && findImportStubs(specifier, from) ? STUB_PREFIX + found : found;
    }

    const rawPath = toPath(specifier, method);
    const path = confineToSkill(this.#followLink(posix.resolve('/', posix.dirname(from), rawPath)), specifier, from);
    const found = (/(^|\/)\.{0,2}$/.test(rawPath) ? undefined : this.#findFile(path)) ?? this.#findDirEntry(path);
    return found && withQuery(found, method === 'import' ? (/[?#].+/s.exec(specifier)?.[0] ?? '') : '');
  }

  #followLink(path: string): string {
    const link = this.links.find((each) => `${path}/`.startsWith(`${each.path}/`));
    return link ? link.target + path.slice(link.path.length) : path;
  }

  #findInPackages(specifier: string, from: string, method: LoadMethod): string | undefined {
    const [, name = '', rest = ''] = /^((?:@[^/]+\/)?[^/]+)(.*)$/s.exec(specifier) ?? [];
    const own = this.#findPackageScope(from);
    const dirs = [...ancestorDirs(from)].map((dir) => `${dir}/node_modules/${name}`);
    if (own?.pkg.name === name && own.pkg.exports) dirs.unshift(own.dir);
    for (const dir of dirs) {
      const pkg = this.#readPackageJson(dir);
      if (pkg?.exports) {
        const target = posix.join(dir, resolvePackageMap(pkg.exports, `.${rest}`, method, `${dir}/package.json`));
        return this.#files.has(target) ? target : undefined;
      }
      const path = confineToSkill(posix.resolve(dir + rest), specifier, from);
      const found = this.#findFile(path) ?? this.#findDirEntry(path);
      if (found) return found;
    }
    return undefined;
  }

  #findFile(path: string): string | undefined {
    const asTypeScript = path.replace(/\.([mc]?)js$/, '.$1ts');
    const candidates = [path, ...EXTENSIONS.map((extension) => path + extension), asTypeScript];
    return candidates.find((candidate) => this.#files.has(candidate));
  }

  #findDirEntry(dir: string): string | undefined {
    const main = this.#readPackageJson(dir)?.main;
    const starts = typeof main === 'string' ? [main, `${main}/index`, 'index'] : ['index'];
    return starts.map((start) => this.#findFile(posix.join(dir, start))).find(Boolean);
  }

  #findPackageScope(path: string): { dir: string; pkg: PackageJson } | undefined {
    for (const dir of ancestorDirs(path)) {
      const pkg = this.#readPackageJson(dir);
      if (pkg) return { dir, pkg };
      if (dir.endsWith('/node_modules')) break;
    }
    return undefined;
  }

  #readPackageJson(dir: string): PackageJson | undefined {
    const path = `${dir}/package.json`;
    if (this.#files.has(path) && !this.#packages.has(path)) {
      try {
        this.#packages.set(path, Object(parseJson(this.#read(path))));
      } catch (error) {
        const message = `${path} is not valid JSON: ${(error as Error).message}`;
        throw new LoadError('syntax', 'ERR_INVALID_PACKAGE_CONFIG', message);
      }
    }
    return this.#packages.get(path);
  }
}
