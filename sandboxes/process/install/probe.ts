/** Finds out which package managers the sandbox has, and whether its Python already satisfies a list. */
import { RUNTIME_DIR } from '../../../src/backends/process/layout.ts';
import { parseJson } from '../../../src/json.ts';
import type { InstallTask, TaskResult } from '../../../src/packages/protocol.ts';
import { run, tryRun, UV } from './steps.ts';

export const inspectPython = (...args: string[]) => ['-I', `${RUNTIME_DIR}/inspect_python.py`, ...args];
export const hasProgram = (name: string) => tryRun('sh', ['-c', 'command -v "$0"', name]) !== undefined;
/** Versions before 0.5 lack options that an install uses. */
export const hasUv = () => /^uv (?!0\.[0-4]\.)/.test(tryRun(UV, ['--version']) ?? '');

export function probe({ pip, requiresPython, asksNpm }: InstallTask & { kind: 'probe' }): TaskResult<'probe'> {
  const input = JSON.stringify({ requirements: pip, requiresPython });
  const { pipDefaults, ...python } = hasProgram('python3')
    ? parseJson(run('python3', inspectPython('check'), { input }))
    : { pipDefaults: undefined };
  const has = { uv: hasUv(), pip: Boolean(pipDefaults), npm: hasProgram('npm') };
  const readUvIndex = () => /by default: <(https:[^>]+)>/.exec(run(UV, ['pip', 'install', '--help']))?.[1];
  return {
    python: python.version && python,
    has,
    defaults: {
      ...(pipDefaults ?? (has.uv && { index: readUvIndex() })),
      npmRegistry: asksNpm && has.npm ? run('npm', ['config', 'get', 'registry']).trim() : undefined,
    },
  };
}
