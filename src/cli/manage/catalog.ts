/** Implements `sandbox list`, `search`, `probe`, `test` and `lint`. */

import { shortDigest } from '../../catalog/rollout.ts';
import type { SkippedPath } from '../../catalog/skipped.ts';
import { pluralize } from '../../display-text.ts';
import { invalidInput, SandboxError } from '../../errors.ts';
import { type FolderStatus, inspectAgentFolders } from '../../install/agent-folders.ts';
import { DEFAULT_SEARCH_LIMIT, type Listing } from '../../operations/listing.ts';
import type { TestOptions } from '../../operations/quality.ts';
import { formatTestsAsJunit } from '../../quality/formats/junit.ts';
import { formatTestsAsTap } from '../../quality/formats/tap.ts';
import { formatLintAsText, formatTestsAsText } from '../../quality/formats/text.ts';
import { isInScope } from '../../runtime/resolve.ts';
import { foldName } from '../../skill-name.ts';
import { parseApprovalKinds, parseChoice, parseCount, toGrants } from '../flags.ts';
import { formatAgentFolders } from '../format-install.ts';
import { cancelOnSignals } from '../signals.ts';
import { formatTable, shorten } from '../terminal.ts';
import { type Action, type ActionFlags, toResult } from './action.ts';

export const toTestOptions = ({ limit, ...flags }: ActionFlags): TestOptions => ({
  ...toGrants({ ...flags, limit: limit === undefined ? limit : [limit].flat() }),
  approve: flags.approve && parseApprovalKinds(flags.approve),
  backend: flags.backend,
  signal: cancelOnSignals(new SandboxError('CANCELED', 'The examples were canceled.', 'Nothing was changed.')),
});

function formatSkills({ skills, problems }: Listing, ifEmpty: string): string {
  const rows = skills.map(({ name, version, canary, tier, status, reason, description }) => {
    const rollout = canary ? ` (${canary.share}% to ${canary.version ?? shortDigest(canary.digest)})` : '';
    return [name, (version ?? '-') + rollout, tier, status, reason ? `(${reason})` : shorten(description)];
  });
  for (const { name, paths, message, hint } of problems)
    rows.push([name, '-', '-', 'broken', `${paths[0]}: ${message} ${hint}`]);
  return formatTable(['name', 'version', 'tier', 'status', 'description'], rows, ifEmpty);
}

function formatUnlisted(skipped: SkippedPath[], omitted: number): string {
  const rows = skipped.map(({ path, reason }) => [path, reason]);
  const table = rows.length > 0 ? `\n${formatTable(['not listed', 'reason'], rows, '')}` : '';
  return omitted > 0
    ? `${table}\nHidden, disabled or unhealthy: ${pluralize(omitted, 'skill')}. To see all, pass --all.\n`
    : table;
}

/** An empty catalog is an error, so that a wrong directory cannot pass in CI. */
function requireNonEmpty<Report>(reports: Report[]): Report[] {
  if (reports.length > 0) return reports;
  throw new SandboxError('NOT_FOUND', 'The catalog has no skill to check.', 'Name a skill, or pass --skills DIR.');
}

export const CATALOG_ACTIONS = {
  async list({ catalog }, _args, { namespace, only, all }, services) {
    const advice = 'Put skills in ./skills, pass --skills DIR, or use `sandbox add`.';
    const isShown = ({ name }: FolderStatus) =>
      isInScope(only, name) && name.startsWith(foldName(namespace?.replace(/\.?\*?$/, '.') ?? ''));
    const agentFolders = (await inspectAgentFolders(services.store)).filter(isShown);
    const listing = await catalog.list({ namespace, only, all });
    const ifEmpty = `No ${all ? '' : 'visible '}skills. ${advice}`;
    const { entries, problems } = await services.catalog.contents(false);
    const omitted =
      namespace || only ? 0 : entries.size + problems.length - listing.skills.length - listing.problems.length;
    const skipped = listing.skipped.filter(({ path }) => !agentFolders.some((folder) => folder.path === path));
    return toResult(
      { ...listing, agentFolders },
      () => formatSkills(listing, ifEmpty) + formatUnlisted(skipped, omitted) + formatAgentFolders(agentFolders),
    );
  },
  async search({ catalog }, words, { namespace, only, all, limit }) {
    if (words.join('').trim() === '' && !namespace)
      throw invalidInput('There is nothing to search for.', 'Give some words, or --namespace.');
    const max = parseCount('--limit', limit) ?? DEFAULT_SEARCH_LIMIT;
    const found = await catalog.search(words.join(' '), { namespace, only, all, limit: max + 1 });
    const more = found.length > max ? `More than ${max} match. To see more, pass --limit.\n` : '';
    return toResult(
      found.slice(0, max),
      (skills) => formatSkills({ skills, problems: [] }, 'No skill matches.') + more,
    );
  },
  async probe({ catalog }) {
    const probes = await catalog.probe();
    const rows = probes.map(({ skill, healthy, code, executionId }) => {
      return [skill, healthy ? 'healthy' : `${healthy === null ? 'not run' : 'failed'}: ${code}`, executionId];
    });
    const text = () => formatTable(['skill', 'probe', 'execution'], rows, 'The policy configures no "health" probe.');
    return { value: probes, text, failed: probes.some(({ healthy }) => !healthy) };
  },
  async test(sandbox, skills, flags) {
    const format = parseChoice('--format', flags.format, ['text', 'tap', 'junit', 'json']);
    const reports = requireNonEmpty(await sandbox.test(skills.length > 0 ? skills : undefined, toTestOptions(flags)));
    const view = format === 'tap' ? formatTestsAsTap : format === 'junit' ? formatTestsAsJunit : formatTestsAsText;
    return { ...toResult(reports, view), failed: reports.some(({ passed }) => !passed) };
  },
  async lint(sandbox, skills, { strict }) {
    const reports = requireNonEmpty(await sandbox.lint(skills.length > 0 ? skills : undefined));
    const failed = reports.some(({ problems }) => problems.some(({ severity }) => strict || severity === 'error'));
    return { ...toResult(reports, formatLintAsText), failed };
  },
} satisfies Record<string, Action>;
