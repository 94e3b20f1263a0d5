/** Runs an installed skill for an agent. It never prompts, because an agent may hold the terminal and answer for itself. */
import { existsSync, fstatSync } from 'node:fs';
import { constants } from 'node:os';
import { quoteForShell } from '../display-text.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { getGrantsPath } from '../install/grants-file.ts';
import { listNotes, wordHint } from '../install/run/agent-advice.ts';
import { type Launch, listRunnerManifests, toLaunchCall } from '../install/run/launch-call.ts';
import { locate } from '../install/run/locate.ts';
import { listUnsetKeys } from '../install/run/variables.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { InternalCallOptions } from '../runtime/call.ts';
import { Runtime } from '../runtime/runtime.ts';
import { toSkillName } from '../skill-name.ts';
import { Store } from '../store/store.ts';
import { EXIT_BROKEN_PIPE, exitCodeOf, printEnvelope } from './exec.ts';
import { readBounded } from './flags.ts';
import { showProgress } from './listeners.ts';
import { writeRawOutput } from './raw-output.ts';
import { cancelOnBrokenPipe, relaySignals } from './signals.ts';

/** No token can have this name, so no remote caller can read these calls as its own. */
const CALLER = 'local:agent';

/** A script that does not need a granted key must run without it, as it would outside a sandbox. */
function omitUnsetKeys(policy: EffectivePolicy): EffectivePolicy {
  const unset = listUnsetKeys(policy);
  return { ...policy, secrets: new Map([...policy.secrets].filter(([name]) => !unset.includes(name))) };
}

async function callInstalled(
  name: string,
  digest: string | undefined,
  program: string | Launch,
  equivalent: string,
): Promise<number> {
  const store = new Store();
  const installs = await Promise.try(() => store.installs.list(name)).finally(() => store.close());
  const location = locate(
    name,
    installs.filter((each) => digest === undefined || each.digest === digest),
  );
  const { install } = location;
  const grantsPath = getGrantsPath(store.dir, install);
  process.chdir(location.start);
  // The project's own skills folders have no say in what runs.
  const options = { policy: existsSync(grantsPath) ? grantsPath : 'interactive', skills: [], onEvent: showProgress };
  await using runtime = new Runtime(options, { isLongLived: false });
  const target = `${name}@${install.digest}`;
  const { skill, policy } = await runtime.inspect(target, { byName: true });
  const {
    withheld = [],
    usesStdin = true,
    ...call
  } = typeof program === 'string' ? { command: program } : toLaunchCall(skill, program, location);

  const hasStdin = usesStdin && !fstatSync(0).isCharacterDevice() && !process.stdin.readableEnded;
  // An approval covers the call's stdin, which must therefore be known before the question is queued.
  const stdin =
    hasStdin && policy.approval !== 'none' ? await readBounded('The skill', '-', HARD_LIMITS.stdinBytes) : undefined;
  const [relay, brokenPipe] = [relaySignals(), cancelOnBrokenPipe()];
  const internal: InternalCallOptions = {
    isFromLauncher: true,
    liveStdin: hasStdin && !stdin ? process.stdin : undefined,
    signals: relay.names,
    tap: writeRawOutput,
    adjustPolicy: omitUnsetKeys,
    alsoProtected: listRunnerManifests(skill, location),
  };
  const [{ workspace }, signal] = [location, AbortSignal.any([relay.canceled, brokenPipe])];
  const envelope = await runtime.exec(
    target,
    { ...call, stdin, workspace, byName: true, caller: CALLER, signal },
    internal,
  );
  internal.liveStdin?.destroy();
  if (brokenPipe.aborted) return EXIT_BROKEN_PIPE;
  if (envelope.error) envelope.error.hint = wordHint(envelope.error, name, equivalent);
  envelope.meta.warnings.push(...listNotes(envelope, name, withheld, policy));
  await printEnvelope(envelope, { raw: true, workspace }, runtime);
  const canceledBy: NodeJS.Signals | undefined = relay.canceled.reason;
  return canceledBy ? 128 + constants.signals[canceledBy] : exitCodeOf(envelope, { raw: true });
}

/** Errors from before the call get the same wording as its own. */
function runInstalled(
  name: string,
  digest: string | undefined,
  program: string | Launch,
  equivalent: string,
): Promise<number> {
  return callInstalled(name, digest, program, equivalent).catch((error) => {
    if (!(error instanceof SandboxError)) throw error;
    throw new SandboxError(error.code, error.message, wordHint(error, name, equivalent));
  });
}

export async function runCommand(name: string, words: string[]): Promise<number> {
  if (words.length > 1 && /\s/.test(String(words[0])))
    throw invalidInput(
      '`sandbox run` takes one command, and no options.',
      `Quote all of it: sandbox run ${name} 'COMMAND'`,
    );
  const isPiped = words.length === 0 && !fstatSync(0).isCharacterDevice();
  const typed = words.length === 1 ? String(words[0]) : words.map(quoteForShell).join(' ');
  const command = isPiped ? String(await readBounded('The command', '-', HARD_LIMITS.argumentBytes)) : typed;
  if (command.trim() === '')
    throw invalidInput('There is no command to run.', `For example: sandbox run ${name} 'ls /skill'`);
  return runInstalled(toSkillName(name), undefined, command, command);
}

export async function launchCommand(target: string, args: string[], module: string | undefined): Promise<number> {
  const [, name, digest, script] = /^([^@/]+)@([^/]+)\/(.+)$/s.exec(target) ?? [];
  if (!name || !script) throw invalidInput('A launcher names its script as NAME@DIGEST/PATH.', 'Use `sandbox run`.');
  const interpreter = { py: 'python3', js: 'node', mjs: 'node', cjs: 'node', ts: 'node', sh: 'bash' }[
    script.replace(/.*\./s, '')
  ];
  const words = [...(interpreter ? [interpreter] : []), ...(module ? ['-m', module] : [`/skill/${script}`]), ...args];
  return runInstalled(name, digest, { script, module, args }, words.map(quoteForShell).join(' '));
}
