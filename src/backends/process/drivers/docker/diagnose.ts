/** Examines the Docker engine for `sandbox doctor`. */
import type { Diagnosis, Finding } from '../../../backend.ts';
import { createDockerClient, requestEngine, toEngineError } from './engine.ts';
import { DEFAULT_IMAGE, inspectImage } from './image.ts';

interface EngineInfo {
  ServerVersion: string;
  MemoryLimit: boolean;
  CpuCfsQuota: boolean;
  PidsLimit: boolean;
  SecurityOptions?: string[];
  Runtimes?: object;
}

const ok = (name: string, detail: string): Finding => ({ name, state: 'ok', detail });
const missing = (name: string, detail: string, fix: string): Finding => ({ name, state: 'missing', detail, fix });

function describeEngine(info: EngineInfo): Finding {
  const canLimit = {
    memory: info.MemoryLimit,
    CPU: info.CpuCfsQuota,
    processes: info.PidsLimit,
    'system calls': info.SecurityOptions?.some((option) => /name=seccomp/.test(option) && !/unconfined/.test(option)),
  };
  const unlimited = Object.entries(canLimit).flatMap(([name, isLimited]) => (isLimited ? [] : name));
  const engine = `Docker ${info.ServerVersion}, with the runtimes ${Object.keys(info.Runtimes ?? {}).join(', ')}`;
  if (unlimited.length === 0)
    return ok('container', `${engine}. A new container for each call, with no network interface.`);
  const fix = 'Turn on cgroups and seccomp. A rootless engine needs cgroup v2.';
  return missing('container', `${engine}, cannot limit ${unlimited.join(' or ')}.`, fix);
}

export async function diagnoseEngine(hasFallback: boolean): Promise<Diagnosis> {
  try {
    const docker = createDockerClient();
    const engine = describeEngine(await requestEngine(docker, 'GET', '/info'));
    const image = (await inspectImage(docker, DEFAULT_IMAGE))
      ? ok('image', `The engine has ${DEFAULT_IMAGE}.`)
      : missing('image', `The first call that needs ${DEFAULT_IMAGE} will build it.`, 'Run `sandbox image build`.');
    return { isUsable: engine.state === 'ok', findings: [engine, image] };
  } catch (error) {
    const { message, hint } = toEngineError(error);
    const effect = hasFallback
      ? 'Python and shell skills run on the native backend instead.'
      : 'Python and shell skills need this backend or the native one.';
    const finding = missing('container', `${message} ${effect}`, hint);
    return { isUsable: false, findings: [finding] };
  }
}
