/** Loads inference on first use, because most calls in the isolate never need it. */
import type { InferenceRequest } from './inference/infer.ts';
import type { InferredPackage } from './inference/need.ts';

/** Returns nothing if the policy turns inference off. */
export async function findInferredPackages(request: InferenceRequest): Promise<InferredPackage[]> {
  if (request.policy.dependencies.infer === false) return [];
  return (await import('./inference/infer.ts')).inferPackages(request);
}
