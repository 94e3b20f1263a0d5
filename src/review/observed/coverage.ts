/** Says what a review's runs have left unseen, and what would show it. */
import { posix } from 'node:path';
import { abbreviateList } from '../../display-text.ts';
import { SKILL_DIR } from '../../sandbox-paths.ts';
import { findInstructionsPath, type Skill } from '../../skill/skill.ts';
import type { CoverageGap } from '../report.ts';
import { hasMissingModule, type Run } from './call-runner.ts';
import { listAccessedPaths } from './events.ts';
import { findNetworkContacts, isLoopback } from './network-contacts.ts';
import { isOffered } from './plan-calls.ts';
import { describeFailure, findEffects, hasFailed, hasRun, isDone, listMissingPrograms, outputOf } from './progress.ts';
import type { PlanResult } from './run-calls.ts';

const MAX_NAMES = 8;
const MAX_BLIND_SPOTS = 10;
const GIVE_A_CALL = 'Give the review a call that works, with --command, --input or -- ARGS, and its files with --file.';
const ALLOW_INSTALLS =
  'To let the review install packages, run it on a terminal or with --approve install, under a policy that does not say "install: deny". `sandbox prepare` also installs them.';

const formatNames = (names: string[]) => abbreviateList([...new Set(names)], MAX_NAMES);

const toSkillPath = (path: string) => (path.startsWith(`${SKILL_DIR}/`) ? path.slice(SKILL_DIR.length + 1) : []);

/** The scripts that the call was meant to run, and those that they started. */
export function listRunScripts({ call, events }: Run, scripts: ReadonlySet<string>): string[] {
  const started = events.flatMap((event) =>
    event.type === 'process.started' && call.scripts.length > 0 ? event.argv.slice(0, 2).flatMap(toSkillPath) : [],
  );
  return [...new Set([...call.scripts, ...started.filter((path) => scripts.has(path))])];
}

/** A script that ignores what it is given prints the same text for `--help`, whatever that text looks like. */
export function markRepeatedHelp(runs: Run[]): void {
  const keyOf = (run: Run) => `${run.call.scripts.join()} ${outputOf(run)}`;
  const helps = new Set(runs.filter(({ call, progress }) => call.isHelp && progress === 'usage').map(keyOf));
  for (const run of runs)
    if (run.progress === 'work' && helps.has(keyOf(run)) && !Object.values(findEffects(run)).includes(true))
      run.progress = 'usage';
}

/** Whether another script seems to import `script`, and SKILL.md does not mention it. The isolate reports no imports. */
function looksImported(skill: Skill, script: string, scripts: Iterable<string>): boolean {
  const contains = (path: string, text: string) => skill.snapshot.files.get(path)?.bytes.includes(text);
  const { name, base } = posix.parse(script);
  const texts = [`/${name}.`, `/${name}'`, `/${name}"`, `import ${name}`, `${name} import `];
  const isImporter = (other: string) => other !== script && texts.some((text) => contains(other, text));
  return (
    name === '__init__' || (!contains(findInstructionsPath(skill) ?? '', base) && Array.from(scripts).some(isImporter))
  );
}

/** Explains the attempt that got furthest. */
function explainUnfinished(runs: Run[]): string {
  const attempts = runs.filter(({ call, isRetried }) => !call.isHelp && !isRetried);
  const run =
    attempts.find(({ progress }) => progress === 'work') ??
    attempts.find(({ envelope }) => envelope.error?.code === 'MISSING_DEPENDENCY') ??
    attempts.find(({ progress }) => progress === 'failed') ??
    (attempts.length === 0 ? runs.find(({ progress }) => progress === 'failed') : undefined);
  if (!run) return `It only printed its usage, or did nothing. ${GIVE_A_CALL}`;
  const { error } = run.envelope;
  const cause = `${error ? `${error.code}: ` : ''}${describeFailure(run).slice(0, 400)}`;
  const lacksPackages = Array.isArray(error?.details.packages) && !hasMissingModule(run);
  const needsAnswer =
    findNetworkContacts(run.events).length > 0 && 'It may need a real answer, which --live would give it.';
  const hint = lacksPackages
    ? ALLOW_INSTALLS
    : error && error.code !== 'SKILL_ERROR'
      ? error.hint
      : needsAnswer || GIVE_A_CALL;
  return `It ${run.progress === 'work' ? 'began its work, but ' : ''}did not run to completion. ${cause} ${hint}`;
}

function findScriptGaps(skill: Skill, runs: Run[]): CoverageGap[] {
  const scripts = new Set(runs.flatMap(({ call }) => call.scripts));
  const finished = runs.filter((run) => isDone(run) && run.call.scripts.length > 0);
  const covered = new Set(finished.flatMap((run) => listRunScripts(run, scripts)));
  const loaded = new Set(finished.flatMap(({ events }) => listAccessedPaths(events, 'file.read').flatMap(toSkillPath)));
  return [...scripts].flatMap((what): CoverageGap | CoverageGap[] => {
    const own = runs.filter(({ call }) => call.scripts.includes(what));
    if (covered.has(what)) {
      const bySubcommand = Map.groupBy(own, ({ call }) => call.subcommand);
      const isGroup = (name: string) => bySubcommand.keys().some((other) => other?.startsWith(`${name} `));
      const unfinished = [...bySubcommand].filter(([name, group]) => name && !group.some(isDone) && !isGroup(name));
      if (!unfinished[0]) return [];
      const names = formatNames(unfinished.map(([name]) => String(name)));
      const why = `These subcommands did not finish: ${names}. The first: ${explainUnfinished(unfinished[0][1])}`;
      return { what, why, matters: true };
    }
    const isCalled = own.some(({ call }) => call.source !== 'discovered');
    // A script with a usage text is a program. Another script that opens it has not shown what it does.
    const isModule = !isCalled && !own.some((run) => run.progress === 'usage' && outputOf(run));
    if (isModule && loaded.has(what)) return [];
    if (isModule && looksImported(skill, what, scripts))
      return { what, why: 'It runs only as another script imports it.', matters: false };
    return { what, why: explainUnfinished(own), matters: isCalled || isOffered(skill, what) };
  });
}

/** A documented command that runs none of the skill's scripts has been read, and its programs are not the skill's. */
function findCommandGaps(runs: Run[]): CoverageGap[] {
  const unfinished = runs.filter((run) => run.call.scripts.length === 0 && !run.isRetried && hasFailed(run));
  const { user = [], documented = [] } = Object.groupBy(unfinished, ({ call }) => call.source);
  const { missing = [], failed = [] } = Object.groupBy(documented, (run) =>
    listMissingPrograms(run).length > 0 ? 'missing' : 'failed',
  );
  const gaps = user.map((run) => ({ what: run.call.label, why: explainUnfinished([run]), matters: true }));
  if (missing.length > 0) {
    const why = 'The documented commands that use these programs were only read, as the sandbox does not have them.';
    gaps.push({ what: formatNames(missing.flatMap(listMissingPrograms)), why, matters: false });
  }
  if (failed.length > 0) {
    const what = formatNames(failed.map(({ call: { origin } }) => `${origin?.file}:${origin?.line}`));
    const why = `These commands, which run none of the skill's scripts, failed. The first: ${explainUnfinished(failed.slice(0, 1))}`;
    gaps.push({ what, why, matters: false });
  }
  return gaps;
}

function listBlindSpots(run: Run): string[] {
  const { call, events, blindSpots, envelope, isRetried } = run;
  if (call.source === 'documented' && call.scripts.length === 0) return blindSpots;
  const programs = listMissingPrograms(run).map((name) => `the program ${name} is not in the sandbox`);
  const modules = events.flatMap((event) =>
    event.type === 'module.missing' && !isRetried
      ? `it needs all of Node. ${event.what.replace(/( is not provided.*|\.)$/, '')} is not in the isolate`
      : [],
  );
  const code = envelope.error?.code;
  const wasStopped = code && !['SKILL_ERROR', 'MISSING_DEPENDENCY', 'INVALID_OUTPUT'].includes(code) && hasRun(run);
  const direct = findNetworkContacts(events)
    .filter(({ method, port, host }) => method === undefined && port !== undefined && !isLoopback(host))
    .map(({ name }) => `what it would send to ${name} does not go through the proxy`);
  return [...blindSpots, ...programs, ...modules, ...direct, ...(wasStopped ? [`it ended early, as ${code}`] : [])];
}

/** Reports each blind spot once for a script, under the first call that had it. */
function findBlindSpotGaps(runs: Run[]): CoverageGap[] {
  return [...Map.groupBy(runs, ({ call }) => call.scripts.join()).values()].flatMap((group) => {
    const labels = new Map<string, string>();
    for (const run of group) for (const why of listBlindSpots(run)) labels.set(why, labels.get(why) ?? run.call.label);
    return [...labels]
      .slice(0, MAX_BLIND_SPOTS)
      .map(([why, what]) => ({ what, why: `Not everything was observed: ${why}.`, matters: true }));
  });
}

export function findCoverageGaps(skill: Skill, { runs, skipped }: PlanResult): CoverageGap[] {
  const skippedGaps = [...Map.groupBy(skipped, ({ why }) => why)].map(([why, group]) => {
    const calls = group.map(({ call }) => call);
    return {
      what: formatNames(calls.map(({ label }) => label.slice(0, 80))),
      why: `Not run, because ${why}. To run a command all the same, pass it with --command.`,
      matters: calls.some(({ scripts }) => scripts.length > 0),
    };
  });
  return [...findScriptGaps(skill, runs), ...findCommandGaps(runs), ...findBlindSpotGaps(runs), ...skippedGaps];
}
