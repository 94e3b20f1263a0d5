/** Explains the two operations that can fail in a workspace's overlay although they work on the host. */
import { SandboxError } from '../../../errors.ts';
import { type Limits, limitError } from '../../../policy/limits.ts';
import type { UnmovableFolder } from '../protocol.ts';

export function unmovableFolderError({ path, limit }: UnmovableFolder, limits: Limits): SandboxError {
  const excess = limit === 'disk' ? 'be larger' : 'have more files and folders';
  const start = `The folder ${JSON.stringify(path)} was not renamed, because that takes a copy of it, and the call's files would then ${excess} than`;
  return limitError(limit, limits, start, 'Rename the folder outside the sandbox.');
}

/** The kernel answers EOVERFLOW if it must copy up an entry whose owner or group the sandbox has no id for. */
export function explainForeignOwner(lastError: string): SandboxError | undefined {
  if (!/Value too large for (defined )?data type|EOVERFLOW/i.test(lastError)) return undefined;
  const message = 'The skill could not change a file or folder of the project that has another owner or group.';
  const hint =
    'Give it your own user and primary group, with `chown`. Or have the project copied, with this in the policy: native: {overlay: false}';
  return new SandboxError('INVALID_INPUT', message, hint);
}
