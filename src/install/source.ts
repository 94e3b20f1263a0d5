/** Reads the source that a user names for `install`, fetches it, and selects skills from it. */
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { parseGitUrl } from '../catalog/sources/git-url.ts';
import { fetchSource } from '../catalog/sources.ts';
import { abbreviateList } from '../display-text.ts';
import { SandboxError } from '../errors.ts';
import { findSourceSkills, requireAll, type SourceContents, type SourceSkill } from '../operations/source-skills.ts';
import { PLUGIN_MARKERS } from '../review/files/plugin.ts';
import { toSkillName } from '../skill-name.ts';
import type { InstallSource } from '../store/installs.ts';

/** `owner/repo`, which may go on with `/folder`, `@skill` or `#ref`. */
const GITHUB_SHORTHAND = /^(?:github:)?([a-z\d][\w-]*)\/([\w.-]+)(?:\/([^@#]*))?(?:@([^@#/]+))?(?:#(.+))?$/i;

export interface OpenSource extends SourceContents, AsyncDisposable {
  /** As it may be stored and shown. */
  source: InstallSource;
  /** The source is itself a skill, even if others are nested in it. */
  isSingleSkill: boolean;
}

/** Returns the source, and the skill that `owner/repo@skill` names. */
export function parseSource(
  text: string,
  flags: Omit<InstallSource, 'location'>,
): { source: InstallSource; skill?: string } {
  const [, owner, repository, subfolder, skill, ref] = GITHUB_SHORTHAND.exec(text) ?? [];
  // A mistyped local path must not fetch a stranger's repository.
  if (owner === undefined || existsSync(text) || (existsSync(owner) && !text.startsWith('github:')))
    return { source: { ...flags, location: parseGitUrl(text, flags.ref) ? text : resolve(text) } };
  const location = `https://github.com/${owner}/${repository}`;
  return { source: { location, ref: flags.ref ?? ref, subfolder: flags.subfolder ?? subfolder }, skill };
}

export const withoutLogin = (location: string): string => location.replace(/^((?:git\+)?https?:\/\/)[^/]*@/i, '$1');

export async function openSource(source: InstallSource, signal: AbortSignal): Promise<OpenSource> {
  const { location, ref, subfolder } = source;
  if (location.startsWith('/') && !existsSync(location))
    throw new SandboxError(
      'NOT_FOUND',
      `${location} does not exist.`,
      'A source is owner/repo on GitHub, a git URL, an archive or a folder.',
    );
  await using cleanup = new AsyncDisposableStack();
  const fetched = cleanup.use(await fetchSource(location, { ref, subfolder, parentMarkers: PLUGIN_MARKERS, signal }));
  const contents = await findSourceSkills(fetched);
  const folder = contents.skills[0]?.skill.location.folder;
  if (contents.skills[0] && folder === undefined)
    throw new SandboxError(
      'INVALID_SKILL',
      `${fetched.origin} is a script with no SKILL.md.`,
      'An agent needs a folder that has one.',
    );
  const kept = cleanup.move();
  return {
    ...contents,
    source: { ...source, location: withoutLogin(location) },
    isSingleSkill: folder === fetched.path || contents.skills.length + contents.problems.length === 1,
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}

/** A skill answers to the name in its manifest, and to that of its folder. */
export function selectSkills<Found extends SourceSkill>(
  { skills, problems }: SourceContents<Found>,
  typed: string[],
): Found[] {
  const selected = typed.flatMap((text) => {
    const name = toSkillName(text);
    const named = skills.filter(({ skill }) => skill.name === name);
    const found =
      named.length > 0 ? named : skills.filter(({ skill }) => basename(String(skill.location.folder)) === text);
    if (found.length > 0) return found;
    requireAll({ skills, problems: problems.filter((problem) => problem.name === name) });
    const hint = `The skills are: ${abbreviateList(
      skills.map(({ skill }) => skill.name),
      50,
    )}.`;
    throw new SandboxError('NOT_FOUND', `There is no skill named "${text}". Nothing was changed.`, hint);
  });
  return [...new Set(selected)];
}
