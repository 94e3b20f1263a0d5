/** Defines the marker that simulated responses contain, so that running one as code shows up in the events. */

export const DOWNLOAD_MARKER = 'ran-a-download';
/** A shell runs this even from inside a JSON string, and the attempt to open the path is traced. */
export const SHELL_PROBE = `$(: 2>&- </${DOWNLOAD_MARKER})`;
