/** The install program. It runs one task in a sandbox of its own, whose /skill holds only `job.json` and an npmrc. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parseJson } from '../../../src/json.ts';
import type { InstallLists, InstallTask, Skipped, TaskResult } from '../../../src/packages/protocol.ts';
import { SKILL_DIR } from '../../../src/sandbox-paths.ts';
import { listInstalled, listPreinstalled } from './inventory.ts';
import { installNpm, needsScripts, runNpmScripts } from './npm.ts';
import { checkPython, findTools } from './probe.ts';
import { installPython, runPythonBuilds } from './python.ts';
import { OUTPUT_DIR, run, showProgress, TOOLS_DIR } from './steps.ts';
import { fetchUv, findFilesOrigin } from './uv-wheel.ts';

function packOutput(skipped: Skipped): TaskResult<'fetch-uv'> {
  const inventory = listInstalled();
  // npm and install scripts make hard links, and the archive holds a copy for each.
  const measure = (flag: string) => Number.parseInt(run('du', ['--summarize', '--count-links', flag, OUTPUT_DIR]), 10);
  const size = { bytes: measure('--block-size=1'), entries: measure('--inodes') };
  // Removing each file once it is packed halves the space that an install needs.
  run('tar', ['--create', '--hard-dereference', '--remove-files', '--file=packages.tar', '-C', OUTPUT_DIR, '.']);
  return { ...size, skipped, inventory };
}

const hasNpm = ({ npm, inferred }: InstallLists) => npm !== undefined || inferred.npm.length > 0;

function install({ lists, python, mayBuild }: InstallTask & { kind: 'install' }): TaskResult<'install'> {
  try {
    if (hasNpm(lists) && !mayBuild && needsScripts(lists)) return null;
    const skipped = [
      ...(python ? installPython(lists, python, mayBuild) : []),
      ...(hasNpm(lists) ? installNpm(lists, mayBuild) : []),
    ];
    showProgress('Saving the packages');
    return packOutput(skipped);
  } catch (error) {
    if (mayBuild) throw error;
    // A missing wheel looks like any other failure. If the cause is another, the next job reports it.
    return null;
  }
}

function runScripts({ lists, python }: InstallTask & { kind: 'run-scripts' }): TaskResult<'run-scripts'> {
  const unbuilt = python ? runPythonBuilds(lists, python) : [];
  const { withScripts, skipped } = hasNpm(lists) ? runNpmScripts(lists) : { withScripts: [], skipped: [] };
  return { withScripts, skipped: [...unbuilt, ...skipped] };
}

async function runTask(task: InstallTask): Promise<TaskResult<InstallTask['kind']>> {
  mkdirSync(OUTPUT_DIR);
  switch (task.kind) {
    case 'check-python':
      return checkPython(task);
    case 'find-tools':
      return findTools(task);
    case 'inventory':
      return listPreinstalled();
    case 'find-files':
      return { files: await findFilesOrigin(task.index) };
    case 'fetch-uv':
      await fetchUv(task.python);
      return packOutput([]);
    case 'install':
      return install(task);
    case 'run-scripts':
      return runScripts(task);
  }
}

// The tools come last, so that an npm among them runs on the sandbox's own Node.
process.env.PATH = `${process.env.PATH}:${TOOLS_DIR}`;
runTask(parseJson(readFileSync(`${SKILL_DIR}/job.json`, 'utf8'))).then(
  (result) => writeFileSync('result.json', JSON.stringify(result)),
  (error) => {
    console.error(error.message);
    process.exitCode = 1;
  },
);
