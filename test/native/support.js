/** Runs scripts on the native backend, whether or not there is a Docker engine. */
import { python as runPython, shell as runShell } from '../support/engine.js';

export const python = (code, options) => runPython(code, { backend: 'native', ...options });
export const shell = (code, options) => runShell(code, { backend: 'native', ...options });

/** The lines that a script printed. The call must succeed. */
export function linesOf({ data, error, meta }) {
  if (error) throw new Error(`${error.message}\n${meta.logs?.stderr}`);
  return String(data).trim().split('\n');
}
