/**
 * Makes Node run TypeScript, when it is loaded with `--require`. Node itself only removes types, and so fails on an
 * enum, and on the import of a type that is not marked `type`.
 */
import { readFileSync } from 'node:fs';
import Module from 'node:module';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { transform } from 'sucrase';

/** Skills written for tsx or Bun leave an extension out, or say `.js` for a `.ts` file. */
const resolve: Module.ResolveHookSync = (specifier, context, next) => {
  const suffixes = specifier.startsWith('.') ? ['.ts', '.js', '/index.ts', '/index.js'] : [];
  try {
    return next(specifier, context);
  } catch (error) {
    for (const suffix of suffixes) {
      try {
        return next(specifier.replace(/\.js$/, '') + suffix, context);
      } catch {}
    }
    throw error;
  }
};

/** Sucrase would drop a namespace, with the code in it. */
function compileNamespaces(source: string, path: string): string {
  if (process.allowedNodeEnvironmentFlags.has('--experimental-transform-types'))
    return Module.stripTypeScriptTypes(source, { mode: 'transform' });
  try {
    return Module.stripTypeScriptTypes(source);
  } catch (cause) {
    const message = `${path} has a TypeScript namespace, which Node ${process.versions.node} cannot compile. Use Node 24, or run the script with tsx.`;
    throw new SyntaxError(message, { cause });
  }
}

function isCommonJs(source: string): boolean {
  try {
    return Boolean(compileFunction(source, ['exports', 'require', 'module', '__filename', '__dirname']));
  } catch {
    return false;
  }
}

/** The next hook is not asked, since it would already fail on an enum as it looks for the file's format. */
const load: Module.LoadHookSync = (url, context, next) => {
  if (!/^file:[^?#]*\.[mc]?ts([?#]|$)/i.test(url)) return next(url, context);
  const path = fileURLToPath(url);
  const text = new TextDecoder().decode(readFileSync(path));
  const source = /(?<!declare )\bnamespace\s+[\w.]+\s*\{/.test(text)
    ? compileNamespaces(text, path)
    : transform(text, { transforms: ['typescript'], disableESTransforms: true, filePath: path }).code;
  // The extension or a package.json may have settled the format.
  const settled = /^(module|commonjs)/.exec(context.format ?? '')?.[0];
  return { format: settled ?? (isCommonJs(source) ? 'commonjs' : 'module'), source, shortCircuit: true };
};

Module.registerHooks({ resolve, load });
