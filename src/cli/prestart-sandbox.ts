/** Guesses from the command line which process sandbox `sandbox exec` will need. A wrong guess costs time and nothing else. */
import { existsSync } from 'node:fs';
import type { PrestartedDriver } from '../backends/process/prestart.ts';
import { mayHaveEngine } from '../engine-address.ts';
import { defaultStateDir } from '../paths.ts';

/** With these, the call needs a sandbox of another kind than the default, or none. */
const OTHER_SANDBOX = /^(--(policy|limit|workspace|help)(=|$)|-h$)/;

function guessBackend([command, skill = '', ...rest]: string[]): PrestartedDriver['backend'] | undefined {
  const flags = rest.includes('--') ? rest.slice(0, rest.indexOf('--')) : rest;
  if (command !== 'exec' || !/\.(py|sh)$/.test(skill) || !existsSync(skill)) return undefined;
  if (flags.some((flag) => OTHER_SANDBOX.test(flag))) return undefined;
  const [, named = 'auto'] = /(?:^| )--backend[= ](\S+)/.exec(flags.join(' ')) ?? [];
  const backend = named === 'auto' ? (mayHaveEngine() ? 'container' : 'native') : named;
  return backend === 'container' || (backend === 'native' && process.platform === 'linux') ? backend : undefined;
}

export async function prestartGuessedSandbox(args: string[]): Promise<PrestartedDriver | undefined> {
  try {
    const backend = guessBackend(args);
    return (
      backend && (await (await import('../backends/process/prestart.ts')).prestartSandbox(backend, defaultStateDir()))
    );
  } catch {
    // The call will hit the same error, and report it in its envelope.
    return undefined;
  }
}
