/** Shortens a skill's text so that it fits in a message. */
export const truncate = (text: string, maxLength = 120): string =>
  text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text;
