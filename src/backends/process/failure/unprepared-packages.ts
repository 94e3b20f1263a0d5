/** Recognises the failure of a package manager in the sandbox that was asked for packages that the host had not prepared. */
import { SandboxError } from '../../../errors.ts';

/** A skill can print such a line too, so only text without spaces or quotes is taken from it. */
const NOTICE =
  /^sandbox: the (pip|npm) package "([\w@/.:,[\]<>=!~^*+-]{1,100})[^\n]{0,200}" was not prepared(?: \((?:([\w.+!-]{1,40}) was|(only packages)[\w ]{0,40})\))?\.$/gm;
/** A script may do without a package and fail later for another reason. This is what it says if it does not. */
const FOLLOWS_FROM_INSTALL = /^\s*$|install|dependenc|No module named|Cannot find|CalledProcessError|Command failed/i;
const MAX_NAMED = 20;

export function findUnpreparedPackages(errorText: string): SandboxError | undefined {
  const notices = [...errorText.matchAll(NOTICE)];
  const last = notices.at(-1);
  if (!last || !FOLLOWS_FROM_INSTALL.test(errorText.slice(last.index + last[0].length))) return undefined;
  const [, ecosystem] = last;
  const bySpec = new Map(notices.filter((notice) => notice[1] === ecosystem).map((notice) => [notice[2], notice]));
  const named = [...bySpec.values()].slice(0, MAX_NAMED);
  const described = named.map(([, , spec, found]) => (found ? `${spec} (the sandbox has ${found})` : spec));
  const fromRegistry = named.flatMap(([, , spec, , isOutsideRegistry]) => (isOutsideRegistry ? [] : `"${spec}"`));
  const file = ecosystem === 'pip' ? 'requirements.txt' : 'package.json';
  const hint =
    fromRegistry.length === 0
      ? 'Only packages of the registry can be prepared, not a path, a URL or a repository. Name a released version instead.'
      : `Add \`dependencies: {${ecosystem}: [${fromRegistry.join(', ')}]}\` to the skill's rule in the policy, or list them in the skill's ${file}. A call has one version of each package. Then run \`sandbox prepare\` on the skill, and give it the same --policy as the call.`;
  const message = `The skill asked for ${ecosystem} packages that were not prepared for this call: ${described.join(', ')}.`;
  return new SandboxError('MISSING_DEPENDENCY', message, hint, { missing: named[0]?.[2] });
}
