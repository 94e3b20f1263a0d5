/** Finds out which package managers the sandbox has, and whether its Python already satisfies a list. */
import { validRange } from '@renovatebot/pep440';
import { parseJson } from '../../../src/json.ts';
import type { InstallTask, TaskResult } from '../../../src/packages/protocol.ts';
import { describePython, findMissingRequirements } from '../managers/python-environment.ts';
import { isVersionIn } from '../managers/python-markers.ts';
import { hasProgram, run, tryRun, UV } from './steps.ts';

const PRINT_PIP_DEFAULTS = `import json; from pip._internal.models.index import PyPI
print(json.dumps({"index": PyPI.simple_url, "files": f"https://{PyPI.file_storage_domain}/"}))`;

/** Versions before 0.5 lack options that an install uses. */
export const hasUv = () => /^uv (?!0\.[0-4]\.)/.test(tryRun(UV, ['--version']) ?? '');

/** This must work before uv may be downloaded. */
export function checkPython({
  pip,
  requiresPython,
}: InstallTask & { kind: 'check-python' }): TaskResult<'check-python'> {
  if (!hasProgram('python3')) return null;
  const python = describePython('python3');
  const version = python.markers.python_full_version;
  return {
    version,
    isSatisfied: findMissingRequirements(python, pip, []).length === 0,
    unmet: requiresPython.filter((range) => validRange(range) && !isVersionIn(version, range)),
  };
}

export function findTools({ asksNpm }: InstallTask & { kind: 'find-tools' }): TaskResult<'find-tools'> {
  const pipDefaults = tryRun('python3', ['-I', '-c', PRINT_PIP_DEFAULTS]);
  const has = { uv: hasUv(), pip: pipDefaults !== undefined, npm: hasProgram('npm') };
  const readUvIndex = () => /by default: <(https:[^>]+)>/.exec(run(UV, ['pip', 'install', '--help']))?.[1];
  return {
    has,
    defaults: {
      ...(pipDefaults ? parseJson(pipDefaults) : has.uv && { index: readUvIndex() }),
      npmRegistry: asksNpm && has.npm ? run('npm', ['config', 'get', 'registry']).trim() : undefined,
    },
  };
}
