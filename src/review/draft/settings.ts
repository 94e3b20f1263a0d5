/** Chooses a draft rule's settings other than its hosts, secrets and limits. */
import { isDeepStrictEqual } from 'node:util';
import { loadPolicy } from '../../policy/load.ts';
import { HOME_DIR } from '../../sandbox-paths.ts';
import { isSecretName } from '../credentials.ts';
import { listAccessedPaths } from '../observed/events.ts';
import type { Observation } from '../observed/observe.ts';
import { type DraftSubject, hasSeriousFinding, listRuns } from './subject.ts';

const OPERATOR_KEYS = [
  'backend',
  'container',
  'native',
  'dependencies',
  'env',
  'tier',
  'home',
  'commands',
  'workspace',
] as const;
/** Programs rebuild these whenever they are missing. */
const CACHE = /\/(\.cache|\.npm|matplotlib|fontconfig)\//;

function listHomeFiles({ events }: Observation, type: 'file.read' | 'file.write'): string[] {
  return listAccessedPaths(events, type).filter((path) => path.startsWith(`${HOME_DIR}/`) && !CACHE.test(path));
}

/** Whether a run reads what an earlier one has left in HOME, as after a `login` or an `init`. */
function needsKeptHome(runs: Observation[]): boolean {
  const written = new Set<string>();
  return runs.some((run) => {
    if (listHomeFiles(run, 'file.read').some((path) => written.has(path))) return true;
    for (const path of listHomeFiles(run, 'file.write')) written.add(path);
    return false;
  });
}

/** What the runs could not have done under `strict`. A skill with a serious finding gets none of it. */
function findNeededSettings(subject: DraftSubject): Record<string, unknown> {
  if (hasSeriousFinding(subject)) return {};
  const { skill, policy, review } = subject;
  const runs = listRuns(subject);
  const bypassesEntry = ({ call }: Observation) => call.source !== 'discovered' && call.script !== skill.entry;
  const hasPackages = review.capabilities.some(({ kind }) => kind === 'package');
  return {
    // Unless the operator chose `allow`, a person sees each package that this machine does not have yet.
    ...(hasPackages && policy.install !== 'deny' && { install: policy.install }),
    ...(skill.entry !== undefined && runs.some(bypassesEntry) && { commands: 'allow' }),
    ...(needsKeptHome(runs) && { home: 'kept' }),
  };
}

export function draftSettings(subject: DraftSubject): { settings: Record<string, unknown>; omissions: string[] } {
  const { policy, dynamic } = subject;
  const strict = loadPolicy('strict').settings;
  const env = Object.fromEntries(Object.entries(policy.env).filter(([name]) => !isSecretName(name)));
  const chosen = { ...policy, env };
  const customized = OPERATOR_KEYS.filter((key) => !isDeepStrictEqual(chosen[key], strict[key]));
  return {
    settings: {
      ...(dynamic?.neededBackend && { backend: dynamic.neededBackend }),
      ...findNeededSettings(subject),
      ...Object.fromEntries(customized.map((key) => [key, chosen[key]])),
    },
    omissions: [
      ...Object.keys(policy.env)
        .filter(isSecretName)
        .map((name) => `The variable ${name}: it looks like a secret. Review with --secret ${name}@HOST.`),
      ...(dynamic?.fakeSettings ?? []).map(
        (name) =>
          `The variable ${name}: the review chose its value. If the skill needs it, review with --env ${name}=VALUE.`,
      ),
    ],
  };
}
