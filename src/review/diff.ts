/** Compares a review with that of an earlier version (the baseline), to show what an update adds. */
import { posix } from 'node:path';
import * as z from 'zod/mini';
import type { Changes, Finding, Review } from './report.ts';

const names = z.array(z.string());
/** The parts of an earlier report that the comparison needs. */
export const baselineSchema = z.object({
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
export type Baseline = z.infer<typeof baselineSchema>;

/**
 * Identifies a finding across versions. The id is unsuitable because it changes with the surrounding code, and an
 * observed finding's evidence is left out because it may contain a random decoy.
 */
const findingKey = ({ rule, message, source, file, evidence }: Baseline['findings'][number] | Finding) =>
  JSON.stringify([rule, message, (source === 'static' || rule === 'generates-code') && [file, evidence]]);

/** The names of temporary files, like a program's arguments, differ from run to run, so they are ignored. */
const normalizeTempPath = (path: string) => (path.startsWith('/tmp/') ? '/tmp/' : path);
const programName = (commandLine: string) => posix.basename(commandLine.replace(/ .*/s, ''));

function findAdded(current: string[], previous: string[], keyOf = (name: string) => name): string[] {
  const known = new Set(previous.map(keyOf));
  return current.filter((name) => !known.has(keyOf(name)));
}

export function diffReviews(baseline: Baseline, { findings, behaviour, declared }: Review): Changes {
  const known = new Set(baseline.findings.map(findingKey));
  return {
    digest: baseline.digest,
    findings: findings.filter((finding) => !known.has(findingKey(finding))).map(({ id }) => id),
    behaviour: {
      hosts: findAdded(behaviour.hosts, baseline.behaviour.hosts),
      requests: findAdded(behaviour.requests, baseline.behaviour.requests),
      files: findAdded(behaviour.files, baseline.behaviour.files, normalizeTempPath),
      written: findAdded(behaviour.written, baseline.behaviour.written, normalizeTempPath),
      processes: findAdded(behaviour.processes, baseline.behaviour.processes, programName),
      env: findAdded(behaviour.env, baseline.behaviour.env),
    },
    declared: {
      hosts: findAdded(declared.hosts, baseline.declared.hosts),
      env: findAdded(declared.env, baseline.declared.env),
      programs: findAdded(declared.programs, baseline.declared.programs),
    },
  };
}

/** The baseline for a skill that did not exist in the earlier version. */
export const EMPTY_BASELINE: Baseline = {
  skill: '',
  digest: null,
  findings: [],
  behaviour: { hosts: [], requests: [], files: [], written: [], processes: [], env: [] },
  declared: { hosts: [], env: [], programs: [] },
};
