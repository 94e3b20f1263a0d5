/** `skill://NAME/PATH`. */

/**
 * A skill's folder has to end in the name that its frontmatter has, which lacks the namespace. The whole name comes
 * first, so that `orders.status` is never taken for a folder of `orders`.
 */
export const skillRoot = (skill: string): string =>
  skill.includes('.') ? `${skill}/${skill.split('.').at(-1)}` : skill;

/** As the SDK spells it in a skill's entry: only what a URL cannot hold is escaped. */
export const toSkillUri = (skill: string, path: string): string =>
  new URL(`skill://${skillRoot(skill)}/${path.replace(/[%?#\\\s\p{Cc}]/gu, encodeURIComponent)}`).href;

/** `path` is empty for the skill's own folder. It is only ever compared with the paths of the skill's files. */
export function parseSkillUri(uri: string): { skill: string; path: string } | undefined {
  const [, skill = ''] = /^skill:\/\/([a-z0-9._-]+)/.exec(uri) ?? [];
  const root = `skill://${skillRoot(skill)}`;
  if (!skill || !`${uri}/`.startsWith(`${root}/`)) return undefined;
  try {
    return { skill, path: decodeURIComponent(uri.slice(root.length + 1)) };
  } catch {
    return undefined;
  }
}
