/** Compares a review with that of an earlier version (the baseline), to show what an update adds. */
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import * as z from 'zod/mini';
import { describeCause, invalidInput } from '../errors.ts';
import { parseJson } from '../json.ts';
import { TMP_DIR } from '../sandbox-paths.ts';
import { discoverSkills } from './discover.ts';
import { type Changes, NO_BEHAVIOUR, type Review } from './report.ts';
import { type ReviewRequest, reviewSkill } from './review.ts';

const text = z.string();
const names = z.array(text);
const findingSchema = z.object({ rule: text, message: text, evidence: text, source: text, file: z.optional(text) });
/** The parts of an earlier report that the comparison needs. */
const baselineSchema = z.object({
  skill: text,
  digest: z.nullable(text),
  findings: z.array(findingSchema),
  behaviour: z.object({ hosts: names, requests: names, files: names, written: names, processes: names, env: names }),
  declared: z.object({ hosts: names, env: names, programs: names }),
});
type Baseline = z.infer<typeof baselineSchema>;

/**
 * Identifies a finding across versions. The id is unsuitable because it changes with the surrounding code, and an
 * observed finding's evidence is left out because it may contain a random decoy.
 */
const findingKey = ({ rule, message, source, file, evidence }: z.infer<typeof findingSchema>) =>
  JSON.stringify([rule, message, (source === 'static' || rule === 'generates-code') && [file, evidence]]);

/** The names of temporary files, like a program's arguments, differ from run to run, so they are ignored. */
const normalizeTempPath = (path: string) => (path.startsWith(`${TMP_DIR}/`) ? TMP_DIR : path);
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
const EMPTY_BASELINE: Baseline = {
  skill: '',
  digest: null,
  findings: [],
  behaviour: NO_BEHAVIOUR,
  declared: { hosts: [], env: [], programs: [] },
};

/** A single skill is compared with a single baseline even if it was renamed. Several skills are paired by name. */
export function compareWithBaselines(reviews: Review[], baselines: Baseline[]): Review[] {
  const only = reviews.length === 1 && baselines.length === 1 ? baselines[0] : undefined;
  return reviews.map((review) => {
    const baseline = only ?? baselines.find(({ skill }) => skill === review.skill) ?? EMPTY_BASELINE;
    return { ...review, changes: diffReviews(baseline, review) };
  });
}

function readSavedReports(path: string): Baseline[] {
  try {
    const saved = [parseJson(new TextDecoder().decode(readFileSync(path)))].flat();
    const reports = saved.map((report) => ({ ...report, findings: [report?.findings, report?.accepted ?? []].flat() }));
    const { data } = z.array(baselineSchema).safeParse(reports);
    if (!data) throw new Error('it is not the report of a review');
    return data;
  } catch (error) {
    const hint = 'Name the old skill, or the output of `sandbox review --json` for it, saved as UTF-8.';
    throw invalidInput(`--against cannot use ${path}: ${describeCause(error)}.`, hint);
  }
}

/** Loads what `--against` names: a saved JSON report, or older versions of the skills, which are reviewed now. */
export async function loadBaselines(path: string, request: ReviewRequest): Promise<Baseline[]> {
  if (/\.json$/i.test(path)) return readSavedReports(path);
  if (request.mode === 'live') {
    const message = '--live would run the old version too, with real effects.';
    throw invalidInput(message, 'Give --against a report that was saved as JSON.');
  }
  const oldRequest = { ...request, options: { ...request.options, outDir: undefined, root: undefined } };
  const baselines: Baseline[] = [];
  for (const target of discoverSkills(path)) baselines.push((await reviewSkill(target, oldRequest)).review);
  return baselines;
}
