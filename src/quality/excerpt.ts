/** The start of a skill's text, at a length that fits in a message. */
export const excerpt = (text: string, longest = 120): string =>
  text.length > longest ? `${text.slice(0, longest).toWellFormed()}…` : text;
