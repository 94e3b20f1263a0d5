/** A skill's text, made fit to stand in a prompt. */

/** What a model reads and a person does not see. Tabs, line feeds and the joiners of real scripts stay. */
const UNSEEN = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]|[\u{e0100}-\u{e01ef}]/gu;

export const seen = (text: string): string => text.replace(UNSEEN, '');

const escaped = (character: string) =>
  character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** It parses to the same value, and all that is in it shows. */
export const toSeenJson = (value: unknown): string => JSON.stringify(value).replace(UNSEEN, escaped);

export const cut = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1).replace(/\p{Cs}$/u, '')}…` : text;

/** It cannot start a line, and so cannot pass for one of ours. */
export function phrase(text: string, most: number): string {
  const start = text.slice(0, 8 * most).replace(/[^\S\ufeff]/g, ' ');
  return cut(seen(start).replace(/ +/g, ' ').trim(), most);
}

/** As many whole items as fit, and how many more there are. */
export function someOf(items: string[], most: number): string {
  let length = 0;
  const fitting = items.filter((item) => {
    length += item.length + 2;
    return length <= most;
  });
  const left = items.length - fitting.length;
  return [...fitting, ...(left > 0 ? [`${left} more`] : [])].join(', ');
}
