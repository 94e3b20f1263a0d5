/** Implements `sandbox add`, `versions`, `promote`, `rollback`, `enable`, `disable` and `remove`. */

import { isatty } from 'node:tty';
import { shortDigest } from '../../catalog/rollout.ts';
import { escapeControlChars } from '../../display-text.ts';
import { invalidInput, SandboxError } from '../../errors.ts';
import type { AddResult } from '../../operations/add.ts';
import type { SkillVersions } from '../../operations/releases.ts';
import type { TestReport } from '../../quality/examples.ts';
import { formatTestsAsText } from '../../quality/formats/text.ts';
import { toText } from '../../review/formats/text.ts';
import type { Review } from '../../review/report.ts';
import { RULES } from '../../review/rules.ts';
import { cancelOnSignals } from '../signals.ts';
import { formatColumns, formatTable } from '../terminal.ts';
import { type Action, toResult } from './action.ts';
import { toTestOptions } from './catalog.ts';

const MAX_LISTED_FIELDS = 20;

/** Accepts both `orders 1.2.0` and `orders@1.2.0`. */
function parseNameAndVersion([raw = '', second]: string[]): [name: string, version: string | undefined] {
  const [, name = raw, version] = /^([^@/]+)@(.+)$/.exec(raw) ?? [];
  if (version && second) throw invalidInput('The version is given twice.', 'Write NAME VERSION, or NAME@VERSION.');
  return [name, version ?? second];
}

function parseCanaryPercent(raw: string | undefined): number | undefined {
  if (raw === undefined) return undefined;
  const [, amount, sign] = /^(\d*\.?\d+) ?(%?)$/.exec(raw.trim()) ?? [];
  if (!amount) throw invalidInput(`--canary must be a percentage (got "${raw}").`, 'For example: --canary 10');
  const isAmbiguous = !sign && Number(amount) > 0 && Number(amount) < 1;
  if (!isAmbiguous) return Number(amount);
  const hint = `Write ${Number(`${amount}e2`)}%, or ${amount}%.`;
  throw invalidInput(`--canary ${amount} could be a fraction or a percentage.`, hint);
}

const formatReviews = (reviews: Review[]) =>
  toText(reviews, RULES, { colour: isatty(1) && process.stdout.hasColors() });

function formatAllAdded(added: AddResult[]): string {
  const rows = added.map(({ name, digest, isActive, source }) => [
    name,
    shortDigest(digest),
    isActive ? 'active' : 'inactive',
    source,
  ]);
  const passedOver = added.flatMap(({ name, passedOver }) =>
    passedOver.map(
      (source) =>
        `Another skill named ${name} is in ${escapeControlChars(source)}. To add it too, pass --path and --qualifier.\n`,
    ),
  );
  return `${formatReviews(added.map(({ review }) => review))}\n${formatTable(['added', 'digest', 'state', 'source'], rows, '')}${passedOver.join('')}`;
}

function formatAdded({ name, version, digest, source, revision, isActive, review, changes }: AddResult): string {
  const baseline = changes && `${shortDigest(changes.digest)}${changes.digest === digest ? ', which is the same' : ''}`;
  const state = isActive
    ? 'active'
    : `stored but inactive. To activate: sandbox promote ${name} ${shortDigest(digest)}`;
  return `${formatReviews([review])}\n${formatColumns([
    ['Added', `${name}${version ? ` ${version}` : ''}`],
    ['Digest', digest],
    ['Source', `${source}${revision ? ` at ${revision}` : ''}`],
    ['Compared with', baseline ?? undefined],
    ['Changed fields', changes?.fields.slice(0, MAX_LISTED_FIELDS).join(', ') || undefined],
    ['State', state],
  ])}`;
}

function formatVersions({ name, disabled, versions }: SkillVersions): string {
  const heading = ['digest', 'version', 'state', 'calls', 'added', 'by', 'source'];
  const rows = versions.map(({ digest, version, state, share, addedAt, addedBy, source }) => {
    return [shortDigest(digest), version ?? '-', state, `${share}%`, addedAt, addedBy, source];
  });
  return formatTable(heading, rows, `${name} has no stored versions.`) + (disabled ? `${name} is disabled.\n` : '');
}

function formatChangeLog({ changes }: SkillVersions): string {
  const rows = changes.map(({ at, by, action, digest, note }) => {
    return [at, by, action, digest ? shortDigest(digest) : '-', note ?? ''];
  });
  return formatTable(['when', 'who', 'action', 'digest', 'note'], rows, 'No changes have been logged.');
}

export const VERSION_ACTIONS = {
  async add({ catalog }, [source = ''], { by, ref, path, qualifier, replace, all }) {
    const signal = cancelOnSignals(new SandboxError('CANCELED', 'Adding was canceled.', 'Nothing was stored.'));
    const options = { by, ref, path, qualifier, replace, signal };
    return all
      ? toResult(await catalog.addAll(source, options), formatAllAdded)
      : toResult(await catalog.add(source, options), formatAdded);
  },
  versions: async ({ catalog }, [name = '']) =>
    toResult(await catalog.versions(name), (skill) => `${formatVersions(skill)}\n${formatChangeLog(skill)}`),
  async promote({ catalog }, args, flags) {
    const [name, version] = parseNameAndVersion(args);
    try {
      const canary = parseCanaryPercent(flags.canary);
      const promoted = await catalog.promote(name, { ...toTestOptions(flags), by: flags.by, version, canary });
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
    const what = home ? 'the persistent HOME of ' : version ? 'one version of ' : '';
    return toResult(await catalog.remove(name, { by, version, home }), (skill) => `Removed ${what}${skill.name}.\n`);
  },
} satisfies Record<string, Action>;
