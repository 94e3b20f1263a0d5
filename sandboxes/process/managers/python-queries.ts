/** Answers the questions that scripts put to pip and uv before they install, where no real program can answer them. */
import { writeSync } from 'node:fs';
import { normalizeName } from '../../../src/packages/declarations/python-syntax.ts';
import { PIP, splitArguments, UV } from '../../../src/packages/manager-options.ts';
import { type Distribution, describePython, listDistributions, readDistribution } from './python-environment.ts';
import { fail } from './system.ts';

const print = (lines: string[]) => writeSync(1, lines.map((line) => `${line}\n`).join(''));

function formatList(all: Distribution[], format: string | undefined): string[] {
  if (format === 'json') return [JSON.stringify(all.map(({ name, version }) => ({ name, version })))];
  if (format === 'freeze') return all.map(({ name, version }) => `${name}==${version}`);
  const rows = [{ name: 'Package', version: 'Version' }, { name: '-------', version: '-------' }, ...all];
  const width = Math.max(...rows.map(({ name }) => name.length));
  return rows.map(({ name, version }) => `${name.padEnd(width)} ${version}`);
}

/** Returns whether it has answered. The real `uv pip` is never asked, because it does not see the prepared packages. */
export function answerPythonQuery(program: string, args: string[], python: string, hasReal: boolean): boolean {
  if (!/^(pip|uv|uvx|pipx)$/.test(program)) return false;
  const { options, operands } = splitArguments(args, program === 'pip' ? PIP : UV, false);
  if (!hasReal && operands.length === 0 && (options.has('version') || options.has('V'))) {
    print([`${program} 0 (provided by the sandbox, for prepared packages)`]);
    return true;
  }
  const isPip = program === 'pip' ? !hasReal : program === 'uv' && operands.shift() === 'pip';
  const [query = '', ...names] = operands;
  if (!isPip || !['list', 'freeze', 'show'].includes(query)) return false;
  const installed = listDistributions(describePython(python));
  if (query === 'show') {
    for (const wanted of names) {
      const path = installed.get(normalizeName(wanted)) ?? fail(`${wanted} is not installed.`);
      const { name, version, location } = readDistribution(path);
      print([`Name: ${name}`, `Version: ${version}`, `Location: ${location}`]);
    }
  } else {
    const all = Array.from(installed.values(), readDistribution).sort((a, b) => a.name.localeCompare(b.name));
    print(formatList(all, query === 'freeze' ? query : options.get('format')?.at(-1)));
  }
  return true;
}
