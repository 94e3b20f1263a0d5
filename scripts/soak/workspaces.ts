/** The soak's calls in a workspace. A remote caller has none, so each of these is a `sandbox exec`. */
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { parseJson } from '../../src/json.ts';
import { type Deployment, SANDBOX, SKILLS } from './deployment.ts';
import { pick } from './faults.ts';
import { createMark, projectOf, readFiles } from './files.ts';
import type { Ledger, WorkspaceCall } from './ledger.ts';

const SIGNALS = [undefined, undefined, 'SIGINT', 'SIGKILL'] as const;

/** Sends the signal as soon as the command touches the project, which is while it applies its changes. */
function signalOnChange(child: ChildProcess, project: string, signal: NodeJS.Signals): Disposable {
  const watcher = watch(project).once('change', () => setTimeout(() => child.kill(signal), Math.random() * 5));
  return { [Symbol.dispose]: () => watcher.close() };
}

async function editProject(call: WorkspaceCall, deployment: Deployment, ledger: Ledger): Promise<void> {
  const { backend, mark, signal } = call;
  const project = deployment.at(`project-${mark}`);
  mkdirSync(project);
  for (const [name, content] of Object.entries(projectOf(mark))) writeFileSync(join(project, name), content);

  const skill = join(SKILLS, backend === 'isolate' ? 'edit-in-isolate.js' : 'edit.py');
  const flags = ['--workspace', project, '--backend', backend, '--input', JSON.stringify({ mark })];
  const options = { cwd: project, env: deployment.envOf('workspaces') };
  const child = spawn(process.execPath, [SANDBOX, 'exec', skill, '--policy', deployment.at('policy.json'), ...flags], {
    ...options,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  using _watcher = signal && signalOnChange(child, project, signal);
  const [output] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  // The next command finishes, or rolls back, what a kill has interrupted.
  if (signal === 'SIGKILL') await promisify(execFile)(process.execPath, [SANDBOX, 'changes', 'list'], options);
  ledger.workspace(call, output.endsWith('\n') ? parseJson(output) : undefined, readFiles(project));
  rmSync(project, { recursive: true });
}

/** Makes one call after another, on each backend in turn, until `over` fires. */
export async function editProjects(deployment: Deployment, ledger: Ledger, over: AbortSignal): Promise<void> {
  while (!over.aborted)
    for (const backend of ['isolate', ...deployment.backends])
      await editProject({ backend, mark: createMark(), signal: pick([...SIGNALS]) }, deployment, ledger);
}
