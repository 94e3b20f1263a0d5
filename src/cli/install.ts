/** Implements `sandbox install`, `update` and `uninstall`. */
import { isatty } from 'node:tty';
import { invalidInput, SandboxError } from '../errors.ts';
import type { InstallResult } from '../install/install.ts';
import * as operations from '../install/operations.ts';
import type { Proposal } from '../install/proposal.ts';
import { findSandboxCommand } from '../install/sandbox-command.ts';
import { parseGrants } from '../policy/grants.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type PolicyFlags, toGrants } from './flags.ts';
import { formatFound, formatInstalled, formatUninstalled } from './format-install.ts';
import { acceptUnasked, askAboutEach, noTerminalError, pickAgents, pickSkills } from './install-prompts.ts';
import { showProgress } from './listeners.ts';
import { cancelOnSignals } from './signals.ts';
import { formatJson, toSingleLine } from './terminal.ts';
import { withRuntime } from './with-runtime.ts';

type Switch = 'all' | 'list' | 'global' | 'adopt' | 'replace' | 'yes' | 'static';
type InstallFlags = PolicyFlags &
  Partial<Record<Switch, boolean> & Record<'skill' | 'agent', string[]> & Record<'path' | 'ref', string>>;

const canAsk = () => isatty(0) && isatty(2);
const toSelection = (flags: InstallFlags) => ({ ...flags, skills: flags.skill, agents: flags.agent });

function print({ json }: InstallFlags, value: unknown, text: string): number {
  process.stdout.write(json ? formatJson(value) : text);
  return 0;
}

const withInstallRuntime = (flags: InstallFlags, command: (runtime: Runtime) => Promise<number>) =>
  withRuntime({ state: flags.state, json: flags.json, policy: operations.INSTALL_SETUP.policy }, command, {});

function toInstallOptions(flags: InstallFlags) {
  const grants = toGrants(flags);
  parseGrants(grants);
  const signal = cancelOnSignals(new SandboxError('CANCELED', 'The install was canceled.', 'Nothing was changed.'));
  // With --json, stdout is for the result alone.
  const output = flags.json ? process.stderr : process.stdout;
  const isInteractive = canAsk() && !flags.yes;
  return {
    grants,
    signal,
    isInteractive,
    isStatic: flags.static,
    replace: flags.replace,
    onEvent: showProgress,
    picker: flags.yes ? undefined : { pickSkills, pickAgents },
    onProgress: (message: string) => process.stderr.write(`${toSingleLine(message)}\n`),
    decide: async (proposals: Proposal[]) =>
      isInteractive ? askAboutEach(proposals, signal) : acceptUnasked(proposals, output, flags.yes),
  };
}

function report({ services }: Runtime, flags: InstallFlags, results: InstallResult[], ifNone?: string): number {
  if (results.length === 0 && ifNone) return print(flags, results, ifNone);
  print(flags, results, formatInstalled(results, findSandboxCommand(services.store.dir)));
  return results.length > 0 && results.every(({ outcome }) => outcome === 'declined') ? 1 : 0;
}

export const installCommand = (typed: string | undefined, flags: InstallFlags): Promise<number> =>
  withInstallRuntime(flags, async (runtime) => {
    const source = typed?.trim();
    if ((source === undefined) !== (flags.adopt === true) || source === '')
      throw invalidInput(
        'Give either a source or --adopt.',
        'For example: sandbox install anthropics/skills --skill pdf',
      );
    if (!flags.yes && !flags.list && !canAsk()) throw noTerminalError();
    const [selection, options] = [toSelection(flags), toInstallOptions(flags)];
    if (flags.list) {
      const found = await operations.findInstallable(runtime.services.store, source, selection, options);
      return print(flags, operations.listFound(found), formatFound(found));
    }
    if (source) return report(runtime, flags, await operations.installSource(runtime, source, selection, options));
    const results = await operations.adopt(runtime, selection, options);
    return report(runtime, flags, results, "There is no skill to adopt in your agents' folders.\n");
  });

export const updateCommand = (name: string | undefined, flags: InstallFlags): Promise<number> =>
  withInstallRuntime(flags, async (runtime) => {
    const results = await operations.update(runtime, name, toSelection(flags), toInstallOptions(flags));
    return report(runtime, flags, results, 'No skill is installed here.\n');
  });

export const uninstallCommand = (name: string, flags: InstallFlags): Promise<number> =>
  withInstallRuntime(flags, async ({ services: { store } }) => {
    const results = await operations.uninstallByName(store, name, toSelection(flags));
    return print(flags, results, formatUninstalled(results));
  });
