/** Builds images and installs dependencies in the background, so that a skill's first call need not wait for them. */
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { SandboxBackendName } from '../backend-names.ts';
import { estimateSetup } from '../backends/setup-estimate.ts';
import { toSingleLine } from '../display-text.ts';
import { getErrorCode, getErrorMessage } from '../errors.ts';
import { listSkills } from '../operations/listing.ts';
import { prepareWithPolicy } from '../operations/prepare.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { previewWorkspace } from '../runtime/preview-workspace.ts';
import { findSkill } from '../runtime/resolve.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { RuntimeServices } from '../runtime/services.ts';

/** Lets a client's handshake and first list request finish first. */
const DELAY_MS = 500;
/** Most skills in a large catalog are never called, so after this many installs the rest are left to their first call. */
const MAX_INSTALLS = 20;
const MAX_FAILURES = 3;

type Log = (line: string) => void;

/** The skills that the server offers, and the workspace of its calls. */
interface Scope {
  only?: string[];
  workspace?: string;
}

/** A machine on which no process backend works has nothing to prepare, and its log need not say so. */
async function hasProcessBackend({ backends }: RuntimeServices, policy: EffectivePolicy, signal: AbortSignal) {
  const backend = await backends.chooseProcessBackend(policy);
  const works = (name: SandboxBackendName) =>
    backends.probe(name, signal).then(
      () => true,
      () => false,
    );
  return backend !== undefined && works(backend);
}

async function prepareAll(services: RuntimeServices, scope: Scope, log: Log, signal: AbortSignal) {
  await setTimeout(DELAY_MS, undefined, { signal, ref: false });
  const { skills } = await listSkills(services, { only: scope.only });
  const images = new Set<string>();
  let [installs, failures] = [0, 0];
  for (const { name } of skills.filter(({ kind }) => kind !== 'host')) {
    await setImmediate(undefined, { signal });
    try {
      const { skill } = await findSkill(services, { target: name, byName: true, caller: 'local' });
      const resolved = resolvePolicy(services.policy, skill);
      // Inferred packages wait for a call, which shows which of them are wanted.
      const policy = { ...resolved, dependencies: { ...resolved.dependencies, infer: false } };
      const { image, hasPackages } = estimateSetup(skill, policy);
      if (!image || (images.has(image) && !hasPackages)) continue;
      if (!(await hasProcessBackend(services, policy, signal))) return;
      images.add(image);
      const workspace = await previewWorkspace(services, policy, scope.workspace);
      const { installed } = await prepareWithPolicy(services, skill, policy, { signal, workspace, onEvent() {} });
      const packages = installed.length > 0 ? `, with ${installed.join(', ').slice(0, 300)}` : '';
      log(toSingleLine(`Prepared ${name}${packages}.`));
      if (installed.length > 0 && ++installs === MAX_INSTALLS) return;
    } catch (error) {
      signal.throwIfAborted();
      log(toSingleLine(`${name} could not be prepared: ${getErrorMessage(error).slice(0, 300)}`));
      if (getErrorCode(error) !== 'INVALID_SKILL' && ++failures === MAX_FAILURES) return;
    }
  }
}

/** Prepares the visible skills one at a time. Disposing the result stops it. */
export function warmUp({ services }: Runtime, scope: Scope, log: Log): AsyncDisposable {
  const stopped = new AbortController();
  // Errors are ignored here: the first call hits the same error and reports it.
  const done = prepareAll(services, scope, log, stopped.signal).catch(() => {});
  return {
    async [Symbol.asyncDispose]() {
      stopped.abort();
      await done;
    },
  };
}
