/** Examines the engine for `sandbox doctor`, and runs a skill in a container as a call would. */
import type { EngineAddress } from '../../../../engine-address.ts';
import type { PolicySettings } from '../../../../policy/settings.ts';
import type { Backend, Diagnosis, Finding } from '../../../backend.ts';
import { runTestSkill } from '../../../self-test.ts';
import { describeAddress } from './connection.ts';
import { createDockerClient, getEngineAddress, toEngineError } from './engine.ts';
import { assertCanLimit, pingEngine, readEngineInfo } from './engine-info.ts';
import { DEFAULT_IMAGE, inspectImage } from './image.ts';

const BUILD_FIX = 'Run `sandbox image build`, and then `sandbox doctor` again.';

const ok = (name: string, detail: string): Finding => ({ name, state: 'ok', detail });
const missing = (name: string, detail: string, fix: string): Finding => ({ name, state: 'missing', detail, fix });

async function examineEngine({ image, runtime }: PolicySettings['container']) {
  const docker = createDockerClient();
  const engine = assertCanLimit(await readEngineInfo(docker, await pingEngine(docker)));
  const address = describeAddress(getEngineAddress(docker) as EngineAddress);
  const description = `${engine.name}${engine.isRootless ? ', rootless,' : ''} at ${address}, with ${runtime ?? engine.defaultRuntime}.`;
  const cores = engine.canLimit.cores
    ? ''
    : ' It cannot keep a container to two cores. The limit on CPU time still holds.';
  return { description: description + cores, hasImage: Boolean(await inspectImage(docker, image)) };
}

export async function diagnoseEngine(
  backend: Backend,
  hasFallback: boolean,
  settings: PolicySettings,
): Promise<Diagnosis> {
  let engine: Awaited<ReturnType<typeof examineEngine>> | undefined;
  try {
    engine = await examineEngine(settings.container);
    // The build takes minutes and downloads packages, which is too much for a check.
    if (!engine.hasImage && settings.container.image === DEFAULT_IMAGE) {
      const untested = missing('container', `${engine.description} It is untested without the image.`, BUILD_FIX);
      const image = missing('image', `The first call that needs ${DEFAULT_IMAGE} will build it.`, BUILD_FIX);
      return { isUsable: true, findings: [untested, image] };
    }
    await runTestSkill(backend, 'test.sh', BUILD_FIX, settings);
    const tested = ok('container', `${engine.description} A test skill ran in a container, with its limits in force.`);
    return { isUsable: true, findings: [tested, ok('image', `The engine has ${settings.container.image}.`)] };
  } catch (error) {
    const { message, hint } = toEngineError(error);
    // Calls go to an engine that answers, even if its containers do not start.
    const effect =
      engine || settings.isContainerConfigured || settings.backend === 'container'
        ? 'Calls that go to a container fail.'
        : hasFallback
          ? 'Python and shell skills run on the native backend instead.'
          : 'Python and shell skills need this backend or the native one.';
    const detail = [engine?.description, message, effect].filter(Boolean).join(' ');
    return { isUsable: false, findings: [missing('container', detail, hint)] };
  }
}
