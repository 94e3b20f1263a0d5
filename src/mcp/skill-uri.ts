/** Builds and parses the `skill://NAME/PATH` URIs of skills' files. */
import { tryOrUndefined } from '../errors.ts';
import { isSkillName } from '../skill-name.ts';

/**
 * The skills extension requires a skill's directory to end in its frontmatter name, which has no namespace or
 * qualifier. The full name comes first (`orders.status/status`), so that it cannot be confused with a subdirectory of
 * `orders`.
 */
export function skillRoot(skill: string): string {
  const last = skill.split(/[.:]/).at(-1) ?? '';
  return (last === skill ? [skill] : [skill, last]).map(encodeURIComponent).join('/');
}

/** Escapes only the characters that a URL cannot contain, to match the URIs that the SDK generates. */
export const toSkillUri = (skill: string, path: string): string =>
  new URL(`skill://${skillRoot(skill)}/${path.replace(/[%?#\\\s\p{Cc}]/gu, encodeURIComponent)}`).href;

/** `path` is empty for the skill's root. It is only compared with snapshot paths, and never used on the disk. */
export function parseSkillUri(uri: string): { skill: string; path: string } | undefined {
  return tryOrUndefined(() => {
    // A client may escape a URI differently, or not at all, so it is compared in its decoded form.
    const [, skill = '', rest = ''] = /^skill:\/\/([^/]+)(.*)$/s.exec(decodeURIComponent(uri)) ?? [];
    const root = `${decodeURIComponent(skillRoot(skill))}/`;
    if (!isSkillName(skill) || !`${skill}${rest}/`.startsWith(root)) return undefined;
    return { skill, path: (skill + rest).slice(root.length) };
  });
}
