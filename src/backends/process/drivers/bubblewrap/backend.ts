/** The native backend: the process backend with bubblewrap as its driver, which is loaded on first use. */
import { defaultStateDir } from '../../../../paths.ts';
import type { PolicySettings } from '../../../../policy/settings.ts';
import type { Diagnosis, RemoteWorkers, RunSpec, Support } from '../../../backend.ts';
import { ARCHITECTURES } from '../../../seccomp.ts';
import { ProcessBackend } from '../../backend.ts';
import type { Driver } from '../../driver.ts';

const isSupportedPlatform = () => process.platform === 'linux' && process.arch in ARCHITECTURES;

export class NativeBackend extends ProcessBackend {
  readonly name = 'native';
  readonly sandboxNoun = 'a native sandbox';

  protected async createDriver(): Promise<Driver> {
    return (await import('./driver.ts')).createBubblewrapDriver();
  }

  async supports(
    { policy }: Pick<RunSpec, 'policy'>,
    _isRequested: boolean,
    workers?: RemoteWorkers,
  ): Promise<Support> {
    if (policy.isContainerConfigured && policy.backend !== this.name)
      return { isSupported: false, reason: 'the policy names an image or a runtime for containers' };
    if (!workers && !isSupportedPlatform())
      return { isSupported: false, reason: 'the native backend needs Linux on x86-64 or arm64' };
    return { isSupported: true };
  }

  static async diagnose(_hasFallback: boolean, settings: PolicySettings): Promise<Diagnosis> {
    const { describeUnsupportedPlatform, diagnoseNative } = await import('./diagnose.ts');
    if (!isSupportedPlatform()) return describeUnsupportedPlatform();
    const backend = new NativeBackend({ size: 1, isLongLived: false, state: defaultStateDir() });
    return diagnoseNative(backend, (await backend.load()).driver, settings).finally(() => backend.close());
  }
}
