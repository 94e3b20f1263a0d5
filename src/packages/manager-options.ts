/** Splits a package manager's arguments into options and operands. Any option that is not listed here is a flag. */

export interface OptionSyntax {
  /** The long options that take a value. */
  valued: Set<string>;
  /** The long name of each short option that takes a value, or that a caller asks about. */
  short: Map<string, string>;
}

/** The values of each option, by its long name without dashes. A flag's value is empty. */
export type Options = Map<string, string[]>;

/** An entry is `name`, or `n:name` if it has a short form. */
function defineSyntax(valued: string, flags: string): OptionSyntax {
  const split = (list: string) => list.split(/\s+/).map((entry) => entry.split(':'));
  const pairs = split(`${valued} ${flags} h:help`).filter((entry) => entry.length === 2);
  return {
    valued: new Set(split(valued).map((entry) => entry.at(-1) ?? '')),
    short: new Map(pairs.map(([short = '', long = '']) => [short, long])),
  };
}

const PYTHON_INSTALLER = `r:requirement c:constraint e:editable t:target i:index-url f:find-links C:config-settings
  extra-index-url prefix no-binary only-binary keyring-provider cert cache-dir python-version trusted-host group format`;

export const PIP = defineSyntax(
  `${PYTHON_INSTALLER} platform implementation abi root src upgrade-strategy global-option progress-bar root-user-action
  report python log proxy retries resume-retries timeout default-timeout exists-action client-cert use-feature
  use-deprecated build-constraint`,
  'q:quiet',
);

export const UV = defineSyntax(
  `${PYTHON_INSTALLER} p:python w:with P:upgrade-package b:build-constraints requirements constraints config-setting
  allow-insecure-host bounds branch color config-file config-settings-package default-index directory env-file
  exclude-newer exclude-newer-package excludes extra fork-strategy from index index-strategy link-mode marker
  no-binary-package no-build-isolation-package no-build-package no-extra no-group no-install-package only-group optional
  output-format override overrides package prerelease project prompt python-platform python-preference refresh-package
  reinstall-package resolution rev tag torch-backend with-editable with-executables-from with-requirements`,
  'q:quiet m:module s:script',
);

/** Outside `uv run`, `--script` takes the script as its value. */
export const UV_PROJECT: OptionSyntax = { ...UV, valued: new Set([...UV.valued, 'script']) };

export const PIPX = defineSyntax('i:index-url spec python pip-args suffix preinstall', 'q:quiet');

export const NPM = defineSyntax(
  `p:package c:call C:prefix w:workspace cwd dir registry cache cache-dir omit include only loglevel location tag before
  userconfig globalconfig install-strategy script-shell shell node-options save-prefix cpu os libc config ca cafile
  backend linker filter network-concurrency concurrent-scripts reporter`,
  'g:global D:save-dev O:save-optional E:save-exact q:quiet s:silent',
);

/** With `stopsAtOperand`, the first operand and all that follows it are operands, as for a command to run. */
export function splitArguments(
  args: string[],
  { valued, short }: OptionSyntax,
  stopsAtOperand: boolean,
  options: Options = new Map(),
): { options: Options; operands: string[] } {
  const add = (name: string, value = '') => options.get(name)?.push(value) ?? options.set(name, [value]);
  const operands: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] ?? '';
    if (arg === '--') return { options, operands: operands.concat(args.slice(index + 1)) };
    if (arg === '-' || !arg.startsWith('-')) {
      if (stopsAtOperand) return { options, operands: args.slice(index) };
      operands.push(arg);
    } else if (arg.startsWith('--')) {
      const equals = arg.indexOf('=');
      if (equals >= 0) add(arg.slice(2, equals), arg.slice(equals + 1));
      else add(arg.slice(2), valued.has(arg.slice(2)) ? args[++index] : '');
    } else {
      for (let position = 1; position < arg.length; position++) {
        const name = short.get(arg.charAt(position)) ?? arg.charAt(position);
        if (!valued.has(name)) {
          add(name);
          continue;
        }
        add(name, arg.slice(position + 1).replace(/^=/, '') || args[++index]);
        break;
      }
    }
  }
  return { options, operands };
}
