/** Builds and parses the `skill://NAME/PATH` URIs of skills' files. */
import { tryOrUndefined } from '../errors.ts';

/**
 * The skills extension requires a skill's directory to end in its frontmatter name, which has no namespace. The full
 * name comes first (`orders.status/status`), so that it cannot be confused with a subdirectory of `orders`.
 */
export const skillRoot = (skill: string): string =>
  skill.includes('.') ? `${skill}/${skill.split('.').at(-1)}` : skill;

/** Escapes only the characters that a URL cannot contain, to match the URIs that the SDK generates. */
export const toSkillUri = (skill: string, path: string): string =>
  new URL(`skill://${skillRoot(skill)}/${path.replace(/[%?#\\\s\p{Cc}]/gu, encodeURIComponent)}`).href;

/** `path` is empty for the skill's root. It is only compared with snapshot paths, and never used on the disk. */
export function parseSkillUri(uri: string): { skill: string; path: string } | undefined {
  const [, skill = ''] = /^skill:\/\/([a-z0-9._-]+)/.exec(uri) ?? [];
  const root = `skill://${skillRoot(skill)}`;
  if (!skill || !`${uri}/`.startsWith(`${root}/`)) return undefined;
  return tryOrUndefined(() => ({ skill, path: decodeURIComponent(uri.slice(root.length + 1)) }));
}
