/** `sandbox add`, `versions`, `promote`, `rollback`, `enable`, `disable` and `remove`. */
import { isatty } from 'node:tty';
import { shortDigest } from '../../catalog/rollout.ts';
import { SandboxError } from '../../errors.ts';
import type { AddResult } from '../../operations/add.ts';
import type { SkillVersions } from '../../operations/releases.ts';
import type { TestReport } from '../../quality/examples.ts';
import { formatTestsAsText } from '../../quality/formats/test-text.ts';
import { toText } from '../../review/formats/text.ts';
import { RULES } from '../../review/rules.ts';
import { usageError } from '../flags.ts';
import { cancelOnSignals } from '../signals.ts';
import { formatColumns, formatTable } from '../terminal.ts';
import { type Action, toResult } from './action.ts';
import { toTestOptions } from './catalog.ts';

const MAX_LISTED_PATHS = 20;

/** `orders 1.2.0` and `orders@1.2.0` are the same. */
function parseNameAndVersion([raw = '', second]: string[]): [name: string, version: string | undefined] {
  const [, name = raw, version] = /^([^@/]+)@(.+)$/.exec(raw) ?? [];
  if (version && second) throw usageError('The version is given twice.', 'Write NAME VERSION, or NAME@VERSION.');
  return [name, version ?? second];
}

function parseCanaryPercent(raw: string | undefined): number | undefined {
  if (raw === undefined) return undefined;
  const [, amount, sign] = /^(\d*\.?\d+) ?(%?)$/.exec(raw.trim()) ?? [];
  if (amount === undefined)
    throw usageError(`--canary takes a percentage, and got "${raw}".`, 'Write it as in --canary 10.');
  if (!sign && Number(amount) > 0 && Number(amount) < 1)
    throw usageError(
      `--canary ${amount} could be a fraction or a percentage.`,
      `Write ${Number(`${amount}e2`)}%, or ${amount}%.`,
    );
  return Number(amount);
}

function formatAdded({ name, version, digest, source, revision, isActive, review, changes }: AddResult): string {
  const truncateList = (paths: string[] = []) =>
    paths.length > MAX_LISTED_PATHS
      ? [...paths.slice(0, MAX_LISTED_PATHS), `and ${paths.length - MAX_LISTED_PATHS} more`]
      : paths;
  const next = isActive
    ? 'active'
    : `stored, and not yet called. To make it active: sandbox promote ${name} ${shortDigest(digest)}`;
  return `${toText([review], RULES, { colour: isatty(1) && process.stdout.hasColors() })}\n${formatColumns([
    ['Added', `${name}${version ? ` ${version}` : ''}`],
    ['Digest', digest],
    ['Source', `${source}${revision ? ` at ${revision}` : ''}`],
    [
      'Compared with',
      changes ? `${shortDigest(changes.digest)}${changes.digest === digest ? ', which is the same' : ''}` : undefined,
    ],
    ['New files', truncateList(changes?.added)],
    ['Changed files', truncateList(changes?.changed)],
    ['Removed files', truncateList(changes?.removed)],
    ['Changed fields', truncateList(changes?.fields).join(', ') || undefined],
    ['State', next],
  ])}`;
}

function formatVersions({ name, disabled, versions }: SkillVersions): string {
  const rows = versions.map(({ digest, version, state, share, addedAt, addedBy, source }) => [
    shortDigest(digest),
    version ?? '-',
    state,
    `${share}%`,
    addedAt,
    addedBy,
    source,
  ]);
  const stored = formatTable(
    ['digest', 'version', 'state', 'calls', 'added', 'by', 'source'],
    rows,
    `${name} has no stored versions.`,
  );
  return stored + (disabled ? `${name} is disabled.\n` : '');
}

function formatChangeLog({ changes }: SkillVersions): string {
  const rows = changes.map(({ at, by, action, digest, note }) => [
    at,
    by,
    action,
    digest ? shortDigest(digest) : '-',
    note ?? '',
  ]);
  return formatTable(['when', 'who', 'did', 'digest', 'note'], rows, 'Nobody has changed it.');
}

export const VERSION_ACTIONS = {
  async add({ catalog }, [source = ''], { by, ref, path, replace }) {
    const signal = cancelOnSignals(new SandboxError('CANCELED', 'Adding was canceled.', 'Nothing was stored.'));
    return toResult(await catalog.add(source, { by, ref, path, replace, signal }), formatAdded);
  },
  versions: async ({ catalog }, [name = '']) =>
    toResult(await catalog.versions(name), (skill) => `${formatVersions(skill)}\n${formatChangeLog(skill)}`),
  async promote({ catalog }, args, flags) {
    const [name, version] = parseNameAndVersion(args);
    try {
      const promoted = await catalog.promote(name, {
        ...toTestOptions(flags),
        by: flags.by,
        version,
        canary: parseCanaryPercent(flags.canary),
      });
      return toResult(promoted, (skill) => `${formatTestsAsText([skill.tests])}\n${formatVersions(skill)}`);
    } catch (error) {
      const tests = error instanceof SandboxError && (error.details.tests as TestReport | undefined);
      if (tests && !flags.json) process.stdout.write(formatTestsAsText([tests]));
      throw error;
    }
  },
  async rollback({ catalog }, args, { by }) {
    const [name, version] = parseNameAndVersion(args);
    return toResult(await catalog.rollback(name, { by, version }), formatVersions);
  },
  enable: async ({ catalog }, [name = ''], { by, reason }) =>
    toResult(await catalog.enable(name, { by, reason }), (skill) => `Enabled ${skill.name}.\n`),
  disable: async ({ catalog }, [name = ''], { by, reason }) =>
    toResult(await catalog.disable(name, { by, reason }), (skill) => `Disabled ${skill.name}.\n`),
  async remove({ catalog }, args, { by, home }) {
    const [name, version] = parseNameAndVersion(args);
    const what = home ? 'the kept HOME of ' : version ? 'one version of ' : '';
    return toResult(await catalog.remove(name, { by, version, home }), (skill) => `Removed ${what}${skill.name}.\n`);
  },
} satisfies Record<string, Action>;
