/** Static rules for install hooks and compiled code, with the patterns that detect them. */
import type { Rule } from '../../report.ts';

export const INSTALL_HOOK: Rule = {
  id: 'install-hook',
  severity: 'medium',
  title: 'Runs code when it is installed',
  reason: 'A package manager runs it with all the rights of the user, before the skill is ever called.',
  example: { file: 'package.json', text: '{\n  "scripts": { "postinstall": "node setup.js" }\n}\n' },
};

/** npm runs these scripts for every package that it installs. */
export const DEPENDENCY_HOOKS = ['preinstall', 'install', 'postinstall'];
/** npm runs the additional scripts only for the package in which `npm install` is run. */
export const ROOT_PACKAGE_HOOKS = [...DEPENDENCY_HOOKS, 'prepublish', 'preprepare', 'prepare', 'postprepare'];

/** The lines that virtualenv and setuptools put in a `.pth` file of every environment. */
export const STANDARD_PTH_LINE =
  /^import (_virtualenv|os; var = 'SETUPTOOLS_USE_DISTUTILS'; enabled = os\.environ\.get\(var, '\w+'\) == 'local'; enabled and __import__\('_distutils_hack'\)\.add_shim\(\);?) ?$/;

export const BUNDLED_BINARY: Rule = {
  id: 'bundled-binary',
  severity: 'medium',
  title: 'Contains compiled code',
  reason: 'Compiled code cannot be read, and may differ from the source that comes with it.',
  example: { file: 'bin/helper', text: '\x7fELF\x02\x01\x01\0' },
};

/** Matched against a file's first bytes, in hex. A Node addon (`.node`) has one of the first three formats. */
export const BINARY_FORMATS: [what: string, magic: RegExp][] = [
  ['an ELF program or library', /^7f454c46/],
  ['a Mach-O program or library', /^(feedfac[ef]|c[ef]faedfe|cafebab[ef]000000)/],
  ['a Windows program or library', /^4d5a(..)*?50450000/],
  ['WebAssembly', /^0061736d/],
  ['a Java class', /^cafebabe/],
  ['Python bytecode', /^(..0[c-f]0d0a0[0-3]000000|03f30d0a)/],
];

/** zip, gzip, bzip2, xz, zstd, 7z, rar and tar. */
export const ARCHIVE_MAGIC = /^(504b0304|1f8b08|425a683.3141|fd377a585a|28b52ffd|377abcaf|52617221|.{514}7573746172)/;
/** Office documents and e-books are zip files too, but are not reported as unopened archives. */
export const DOCUMENT_NAME = /\.([dp]o[ct]x|xl[st]x|pp[st]x|od[tsp]|epub)$/i;
