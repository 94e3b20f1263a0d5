/** Judges whether a run failed for want of packages that were declared or inferred, and that it ran without. */
import { SandboxError } from '../../../errors.ts';
import { type Download, skippedError } from '../../../packages/downloads.ts';

const MAX_LISTED = 30;

export function formatNames(downloads: Download[]): string {
  const more = downloads.length > MAX_LISTED ? `, and ${downloads.length - MAX_LISTED} more` : '';
  const names = downloads.map(({ name, isGuessed }) => (isGuessed ? `${name} (a guess)` : name));
  return names.slice(0, MAX_LISTED).join(', ') + more;
}

/** Whether the text names the package, or a module or program that it is wanted for. */
function isMentioned({ name, inferred }: Download, words: Set<string>): boolean {
  const [bare = ''] = /(?<=: )@?[\w./-]+/.exec(name) ?? [];
  return [bare, ...(inferred?.modules ?? []), ...(inferred?.programs ?? [])].some((each) =>
    words.has(each.toLowerCase()),
  );
}

/** Returns one error that names all of those packages. `likelyCause` is the missing module or program, if one was found. */
export function blameUninstalled(
  absent: Download[],
  printed: string,
  likelyCause: SandboxError | undefined,
): SandboxError | undefined {
  const output = printed.toLowerCase();
  const complaints = output.split('\n').filter((line) => /install|module|package|missing|not found|require/.test(line));
  const words = new Set(complaints.flatMap((line) => line.match(/@?[\w/-]+(?:\.[\w-]+)*/g) ?? []));
  const skipped = absent.find((each) => each.skipCause && isMentioned(each, words));
  if (skipped) return skippedError(skipped, likelyCause?.details);
  const missing = absent.filter((each) => !each.skipCause && (each.need !== 'related' || isMentioned(each, words)));
  const isToBlame = (each: Download) => {
    // A declared package may provide a module of any name, and a script often needs none of what its skill declares.
    const isSure = each.inferred
      ? each.need === 'required' && !likelyCause
      : /no module named|cannot find (module|package)/.test(output);
    return isSure || isMentioned(each, words);
  };
  if (!missing.some(isToBlame)) return undefined;
  const message = `The call needs packages that are not installed: ${formatNames(missing)}.`;
  const hint = 'Run `sandbox prepare` on the skill, with the same --policy and --command as the call.';
  const details = { ...likelyCause?.details, packages: missing.map(({ name }) => name) };
  return new SandboxError('MISSING_DEPENDENCY', message, hint, details);
}
