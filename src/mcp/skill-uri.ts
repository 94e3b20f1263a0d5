/** Builds and parses the `skill://NAME/PATH` URIs of skills' files. */
import { tryOrUndefined } from '../errors.ts';
import { isSkillName } from '../skill-name.ts';

/**
 * The skills extension requires a skill's directory to end in its frontmatter name, which has no namespace or
 * qualifier. The full name comes first (`orders.status/status`), so that it cannot be confused with a subdirectory of
 * `orders`.
 */
export const skillRoot = (skill: string): string =>
  /[.:]/.test(skill) ? `${skill}/${skill.split(/[.:]/).at(-1)}` : skill;

/** In the path, escapes only the characters that a URL cannot contain, to match the URIs that the SDK generates. */
export function toSkillUri(skill: string, path: string): string {
  const root = skillRoot(skill).split('/').map(encodeURIComponent).join('/');
  return new URL(`skill://${root}/${path.replace(/[%?#\\\s\p{Cc}]/gu, encodeURIComponent)}`).href;
}

/** `path` is empty for the skill's root. It is only compared with snapshot paths, and never used on the disk. */
export function parseSkillUri(uri: string): { skill: string; path: string } | undefined {
  return tryOrUndefined(() => {
    // A client may escape a URI differently, or not at all, so it is compared in its decoded form.
    const [, skill = '', rest = ''] = /^skill:\/\/([^/]+)(.*)$/s.exec(decodeURIComponent(uri)) ?? [];
    const root = `${skillRoot(skill)}/`;
    if (!isSkillName(skill) || !`${skill}${rest}/`.startsWith(root)) return undefined;
    return { skill, path: (skill + rest).slice(root.length) };
  });
}
