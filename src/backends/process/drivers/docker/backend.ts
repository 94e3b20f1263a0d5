/** The container backend: the process backend with Docker as its driver, which is loaded on first use. */
import type { Diagnosis } from '../../../backend.ts';
import { ProcessBackend } from '../../backend.ts';
import type { Driver, ProcessOptions } from '../../driver.ts';

export class ContainerBackend extends ProcessBackend {
  readonly name = 'container';
  readonly sandboxNoun = 'a container';

  protected async createDriver({ isLongLived }: ProcessOptions): Promise<Driver> {
    return (await import('./driver.ts')).createDockerDriver(isLongLived);
  }

  static async diagnose(): Promise<Diagnosis> {
    return (await import('./diagnose.ts')).diagnoseEngine();
  }
}
