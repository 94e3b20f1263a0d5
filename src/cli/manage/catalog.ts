/** `sandbox list`, `search`, `probe`, `test` and `lint`. */
import { SandboxError } from '../../errors.ts';
import type { ListedSkill } from '../../operations/listing.ts';
import type { TestOptions } from '../../operations/quality.ts';
import { formatTestsAsJunit } from '../../quality/formats/junit.ts';
import { formatLintAsText } from '../../quality/formats/lint-text.ts';
import { formatTestsAsTap } from '../../quality/formats/tap.ts';
import { formatTestsAsText } from '../../quality/formats/test-text.ts';
import { parseApprovalKinds, splitLists, toGrants, usageError } from '../flags.ts';
import { cancelOnSignals } from '../signals.ts';
import { formatTable, toSingleLine } from '../terminal.ts';
import { type Action, type ActionFlags, parseChoice, parseCount, toResult } from './action.ts';

const toListOptions = ({ namespace, only, all }: ActionFlags) => ({ namespace, only: only && splitLists(only), all });

export const toTestOptions = ({ limit, ...flags }: ActionFlags): TestOptions => ({
  ...toGrants({ ...flags, limit: limit === undefined ? limit : [limit].flat() }),
  approve: flags.approve && parseApprovalKinds(flags.approve),
  backend: flags.backend,
  signal: cancelOnSignals(new SandboxError('CANCELED', 'The examples were canceled.', 'Nothing was changed.')),
});

function formatSkills(skills: ListedSkill[], ifEmpty: string): string {
  const about = ({ reason, description }: ListedSkill) =>
    reason ? `(${reason})` : description.replace(/\s+/g, ' ').replace(/(?<=^.{79}).{2,}/su, '…');
  const rows = skills.map((skill) => [skill.name, skill.version ?? '-', skill.tier, skill.status, about(skill)]);
  return formatTable(['name', 'version', 'tier', 'status', 'description'], rows, ifEmpty);
}

/** In CI, a wrong folder must not pass for a clean run. */
function requireNonEmpty<Report>(reports: Report[]): Report[] {
  if (reports.length > 0) return reports;
  throw new SandboxError(
    'NOT_FOUND',
    'The catalog has no skill to check.',
    'Name a skill, or its folder with --skills.',
  );
}

export const CATALOG_ACTIONS = {
  async list({ catalog }, _args, flags) {
    return toResult(await catalog.list(toListOptions(flags)), ({ skills, problems }) => {
      const said = problems.map(
        ({ paths, message, hint }) =>
          `Problem: ${toSingleLine(`${paths.length > 1 ? '' : `${paths[0]}: `}${message} ${hint}`)}\n`,
      );
      return (
        formatSkills(
          skills,
          `No ${flags.all ? '' : 'visible '}skills. Put some in ./skills, name a folder with --skills, or use \`sandbox add\`.`,
        ) + said.join('')
      );
    });
  },
  async search({ catalog }, words, flags) {
    if (words.join('').trim() === '' && !flags.namespace)
      throw usageError('There is nothing to search for.', 'Give some words, or --namespace.');
    const found = await catalog.search(words.join(' '), {
      ...toListOptions(flags),
      limit: parseCount('--limit', flags.limit),
    });
    return toResult(found, (skills) => formatSkills(skills, 'No skill matches.'));
  },
  async probe({ catalog }) {
    const probes = await catalog.probe();
    const rows = probes.map(({ skill, healthy, code, executionId }) => [
      skill,
      healthy ? 'healthy' : `${healthy === null ? 'not run' : 'failed'}: ${code}`,
      executionId,
    ]);
    const text = () =>
      formatTable(
        ['skill', 'probe', 'execution'],
        rows,
        'The policy has a "health" probe for no skill of the catalog.',
      );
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
