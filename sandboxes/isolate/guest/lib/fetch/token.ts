/** What HTTP allows as a method or as a header's name. */
export const TOKEN = /^[!#$%&'*+.^_`|~0-9a-z-]+$/i;
