/** What an update newly does. */
import { posix } from 'node:path';
import * as z from 'zod/mini';
import type { Changes, Finding, Review } from './report.ts';

const names = z.array(z.string());
/** As much of an earlier report as a comparison needs. */
export const earlierReview = z.object({
  skill: z.string(),
  digest: z.nullable(z.string()),
  findings: z.array(
    z.object({
      rule: z.string(),
      message: z.string(),
      evidence: z.string(),
      source: z.string(),
      file: z.optional(z.string()),
    }),
  ),
  behaviour: z.object({ hosts: names, requests: names, files: names, written: names, processes: names, env: names }),
  declared: z.object({ hosts: names, env: names, programs: names }),
});
export type Earlier = z.infer<typeof earlierReview>;

/** Not the id, which changes with the code around it, and not an observed one's evidence, which may hold an encoded decoy. */
const gistOf = ({ rule, message, source, file, evidence }: Earlier['findings'][number] | Finding) =>
  JSON.stringify([rule, message, (source === 'static' || rule === 'generates-code') && [file, evidence]]);

/** Temporary files and arguments differ from run to run. */
const withoutChance = (path: string) => (path.startsWith('/tmp/') ? '/tmp/' : path);
const programOf = (commandLine: string) => posix.basename(commandLine.replace(/ .*/s, ''));

function added(now: string[], before: string[], keyOf = (name: string) => name): string[] {
  const known = new Set(before.map(keyOf));
  return now.filter((name) => !known.has(keyOf(name)));
}

export function changesSince(old: Earlier, { findings, behaviour, declared }: Review): Changes {
  const known = new Set(old.findings.map(gistOf));
  return {
    digest: old.digest,
    findings: findings.filter((finding) => !known.has(gistOf(finding))).map(({ id }) => id),
    behaviour: {
      hosts: added(behaviour.hosts, old.behaviour.hosts),
      requests: added(behaviour.requests, old.behaviour.requests),
      files: added(behaviour.files, old.behaviour.files, withoutChance),
      written: added(behaviour.written, old.behaviour.written, withoutChance),
      processes: added(behaviour.processes, old.behaviour.processes, programOf),
      env: added(behaviour.env, old.behaviour.env),
    },
    declared: {
      hosts: added(declared.hosts, old.declared.hosts),
      env: added(declared.env, old.declared.env),
      programs: added(declared.programs, old.declared.programs),
    },
  };
}

/** What a skill that the old folder did not have is compared with. */
export const NO_EARLIER: Earlier = {
  skill: '',
  digest: null,
  findings: [],
  behaviour: { hosts: [], requests: [], files: [], written: [], processes: [], env: [] },
  declared: { hosts: [], env: [], programs: [] },
};
