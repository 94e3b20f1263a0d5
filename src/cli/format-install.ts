/** Formats what `install`, `update`, `uninstall` and `list` say about agents' folders. */
import { shortDigest } from '../catalog/rollout.ts';
import { abbreviateList, formatPairs } from '../display-text.ts';
import type { FolderStatus } from '../install/agent-folders.ts';
import type { SandboxCommand } from '../install/copy/launchers.ts';
import { describeFolder, listFixes, shortenPath } from '../install/describe-folders.ts';
import { type KeyGrant, listSettings } from '../install/grants-file.ts';
import type { InstallResult } from '../install/install.ts';
import type { Proposal } from '../install/proposal.ts';
import type { UninstallResult } from '../install/uninstall.ts';
import type { SourceContents } from '../operations/source-skills.ts';
import { describeDownload } from '../packages/downloads.ts';
import { toBriefText } from '../review/formats/text.ts';
import { RULES } from '../review/rules.ts';
import { formatColumns, formatTable, indent, type Row, shorten, toSingleLine } from './terminal.ts';

const MAX_LISTED = 4;

const orNone = (items: string[], none = 'none') => (items.length > 0 ? items : none);
const formatKey = ({ name, hosts }: KeyGrant) => `${name}, sent only to ${hosts.join(', ')}`;

function listGrantRows(proposal: Proposal, isInteractive: boolean): Row[] {
  const { granted, offeredKeys, packages, grantsText, earlier } = proposal;
  const hosts = granted.hosts.map((entry) =>
    typeof entry === 'string'
      ? entry
      : `${entry.host} (${[...(entry.methods ?? []), ...(entry.paths ?? [])].join(', ')})`,
  );
  const offered = offeredKeys.map(
    (key) =>
      `${formatKey(key)}: ${isInteractive ? 'you are asked next' : `not granted without --secret ${key.name}@${key.hosts[0]}`}`,
  );
  const { guessed = [], named = [] } = Object.groupBy(packages.missing, ({ isGuessed }) =>
    isGuessed ? 'guessed' : 'named',
  );
  const namedLine = named.length > 0 ? [named.map(({ name }) => name).join(', ')] : [];
  return [
    [
      'Hosts',
      [
        ...hosts,
        `${hosts.length > 0 ? 'for any other' : 'none; for each host'}, you are asked when it is first called`,
      ],
    ],
    ['Keys', orNone([...granted.keys.map(formatKey), ...offered])],
    ['Packages', orNone([...namedLine, ...guessed.map(describeDownload)], 'none to download')],
    [
      'Paths',
      [
        'the project, without its secrets; you are asked about dot-files',
        'a HOME of its own, kept between calls',
        ...granted.paths,
      ],
    ],
    ['Settings', formatPairs({ ...granted.env, ...granted.limits })],
    ['Has already', listSettings(grantsText)],
    [isInteractive ? 'Old version had' : 'Not carried over', earlier?.lines],
  ];
}

/** One screen: the review, what would be granted, and what would be written. */
export function formatProposal(
  proposal: Proposal,
  { isInteractive, colour }: { isInteractive: boolean; colour: boolean },
): string {
  const { review, skill, targets, copy } = proposal;
  const leftOut = [...copy.droppedKeys.map((key) => `the key ${key}`), ...copy.omitted];
  const written: Row[] = [
    ['Folders', targets.map(({ path, isAdopted }) => shortenPath(path) + (isAdopted ? ' (the original is kept)' : ''))],
    ['Launchers', abbreviateList(copy.scripts, MAX_LISTED) || 'none, as it has no scripts'],
    ['Left out', abbreviateList(leftOut, MAX_LISTED) || undefined],
    ['Warnings', skill.warnings],
  ];
  return [
    toBriefText(review, RULES, { colour }),
    `What it is granted\n${indent(formatColumns(listGrantRows(proposal, isInteractive)))}\n`,
    `What is written\n${indent(formatColumns(written))}\n`,
  ].join('\n');
}

export function formatFound({ skills, problems, duplicates = [] }: SourceContents): string {
  const rows = skills.map(({ skill }, index) => [index + 1, skill.name, shorten(skill.manifest.description)]);
  const lines = [
    ...problems.map(({ paths, message }) => `Problem: ${paths[0]}: ${message}`),
    ...duplicates.map(({ skill, origin }) => `Another skill named ${skill.name} is in ${origin}. --path picks it.`),
  ].map((line) => `${toSingleLine(line)}\n`);
  return formatTable(['', 'skill', 'description'], rows, 'There are no skills.') + lines.join('');
}

export function formatInstalled(results: InstallResult[], { commandLine }: SandboxCommand): string {
  const verbs = { installed: 'Installed', updated: 'Updated', unchanged: 'Up to date', declined: 'Declined' };
  const rows = results.flatMap(({ name, outcome, paths, grantsFile, warnings }): Row[] => [
    [verbs[outcome], outcome === 'declined' ? name : `${name}, in ${paths.map(shortenPath).join(' and ')}`],
    ['  grants', outcome === 'installed' || outcome === 'updated' ? shortenPath(grantsFile) : undefined],
    ['  warnings', warnings],
  ]);
  const note = `Agents are told to call \`${commandLine} run\`. For the shorter \`sandbox run\`, put \`sandbox\` on your PATH, use the default state folder, and run \`sandbox update\`.`;
  const isNew = results.some(({ outcome }) => outcome === 'installed');
  return formatColumns([...rows, ['Note', isNew && commandLine !== 'sandbox' ? note : undefined]]);
}

export const formatUninstalled = (results: UninstallResult[]): string =>
  formatColumns(
    results.map(({ path, outcome, original }): Row => {
      if (outcome !== 'forgotten') return [outcome === 'removed' ? 'Removed' : 'Restored', shortenPath(path)];
      return [
        'Forgotten',
        `${shortenPath(path)}, where there is no launcher copy any more${original ? `. The adopted original is in ${original}` : ''}`,
      ];
    }),
  );

export function formatAgentFolders(folders: FolderStatus[]): string {
  if (folders.length === 0) return '';
  const rows = folders.map((each) => [
    each.name,
    each.state,
    each.digest ? shortDigest(each.digest) : '-',
    describeFolder(each),
  ]);
  const fixes = listFixes(folders).map((fix) => `${fix}\n`);
  return `\nIn agents' folders:\n${formatTable(['name', 'state', 'digest', 'folder'], rows, '')}${fixes.join('')}`;
}
