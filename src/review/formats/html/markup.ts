/** The `html` template tag that builds the whole report. It escapes every value that it did not produce itself. */
import { toVisibleText } from '../visible-text.ts';

class Markup {
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  toString(): string {
    return this.#source;
  }
}

export type { Markup };
export type Content = Markup | string | number | false | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.toString();
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === undefined) return '';
  return toVisibleText(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Interpolation is safe between tags and in quoted attributes. Never build a URL, id or class from a skill's text. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  const tidy = parts.map((part) => part.replace(/\n\s+/g, '\n'));
  return new Markup(tidy.map((part, index) => part + render(values[index])).join(''));
}
