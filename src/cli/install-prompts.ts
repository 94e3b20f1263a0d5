/** Asks the user which skills to install, for which agents, and what to grant them; or decides that for `--yes`. */
import { join } from 'node:path';
import { invalidInput, SandboxError } from '../errors.ts';
import { type Agent, requireAgent } from '../install/agents.ts';
import type { Acceptance } from '../install/install.ts';
import { acceptInAdvance } from '../install/operations.ts';
import type { Proposal } from '../install/proposal.ts';
import { selectSkills } from '../install/source.ts';
import type { SourceContents, SourceSkill } from '../operations/source-skills.ts';
import { discardTypedText, isYes, readAnswer } from './approval-prompt.ts';
import { formatFound, formatProposal } from './format-install.ts';
import { formatError, formatTable, toSingleLine } from './terminal.ts';

const COMMON_AGENTS = ['claude-code', 'codex', 'cursor', 'gemini-cli'];

export const noTerminalError = (): SandboxError =>
  new SandboxError(
    'APPROVAL_REQUIRED',
    'A person has to agree to what a skill is granted, and there is no terminal to ask on. Nothing was changed.',
    'The user can run this command on a terminal, or agree in advance with --yes.',
  );

/** A number, or a range such as `2-4`, stands for those items of `names`. */
function expand(word: string, names: string[]): string[] {
  const [, first, last = first] = /^([1-9]\d*)(?:-(\d+))?$/.exec(word) ?? [];
  return Number(first) <= Number(last) && Number(last) <= names.length
    ? names.slice(Number(first) - 1, Number(last))
    : [word];
}

/** Asks until the answer is valid. */
async function pick<Item>(
  question: string,
  names: string[],
  ifEmpty: string,
  resolve: (names: string[]) => Item[],
  signal: AbortSignal,
): Promise<Item[]> {
  for (;;) {
    const words = ((await readAnswer(question, signal)) || ifEmpty).split(/[\s,;]+/).filter(Boolean);
    if (words.length === 0) throw invalidInput('Nothing was picked, so nothing was changed.', 'Type numbers or names.');
    try {
      return resolve(words.includes('all') ? names : words.flatMap((word) => expand(word, names)));
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      process.stderr.write(formatError(error));
    }
  }
}

export function pickSkills<Found extends SourceSkill>(
  contents: SourceContents<Found>,
  signal: AbortSignal,
): Promise<Found[]> {
  process.stderr.write(formatFound(contents));
  const names = contents.skills.map(({ skill }) => skill.name);
  return pick(
    'Which skills? Type numbers, names or "all": ',
    names,
    '',
    (typed) => selectSkills(contents, typed),
    signal,
  );
}

export async function pickAgents(detected: Agent[], project: string | null, signal: AbortSignal): Promise<Agent[]> {
  if (detected.length === 1) return detected;
  const offered = detected.length > 0 ? detected : COMMON_AGENTS.map(requireAgent);
  const rows = offered.map(({ name, globalDir, projectDir }, index) => [
    index + 1,
    name,
    project === null ? globalDir : join('.', projectDir),
  ]);
  process.stderr.write(formatTable(['', 'agent', 'folder'], rows, ''));
  const ifEmpty = detected.length > 0 ? 'all' : '';
  const question = `For which agents? Type numbers or names${ifEmpty && ' [all]'}: `;
  return pick(
    question,
    offered.map(({ name }) => name),
    ifEmpty,
    (typed) => typed.map(requireAgent),
    signal,
  );
}

async function askAbout(proposal: Proposal, signal: AbortSignal): Promise<Acceptance[]> {
  const { skill, review, offeredKeys, earlier } = proposal;
  const confirm = async (question: string) => isYes(await readAnswer(`${toSingleLine(question)} [y/N] `, signal));
  process.stderr.write(`\n${formatProposal(proposal, { isInteractive: true, colour: process.stderr.hasColors() })}\n`);
  // A key that was pressed during the review must not accept a finding.
  if (review.verdict === 'dangerous') discardTypedText();
  const isAccepted =
    review.verdict === 'dangerous'
      ? (await readAnswer(`This skill is dangerous. To install it anyway, type its name (${skill.name}): `, signal)) ===
        skill.name
      : await confirm(`Install ${skill.name}?`);
  if (!isAccepted) return [];
  const keepsEarlierGrants = earlier !== undefined && (await confirm('Give it the grants of the old version too?'));
  const keys: Acceptance['keys'] = [];
  for (const key of offeredKeys) {
    const isKept = keepsEarlierGrants && earlier.lines.includes(`secrets: ${key.name}`);
    if (!isKept && (await confirm(`Let it send your ${key.name} to ${key.hosts.join(', ')}? It never sees the value.`)))
      keys.push(key);
  }
  return [{ proposal, keys, keepsEarlierGrants }];
}

export async function askAboutEach(proposals: Proposal[], signal: AbortSignal): Promise<Acceptance[]> {
  const accepted: Acceptance[] = [];
  for (const proposal of proposals) accepted.push(...(await askAbout(proposal, signal)));
  return accepted;
}

/** Shows the proposals, and accepts them all if `--yes` was given and none is dangerous. */
export function acceptUnasked(proposals: Proposal[], output: NodeJS.WriteStream, yes = false): Acceptance[] {
  const colour = Boolean(output.isTTY && output.hasColors());
  for (const proposal of proposals) output.write(`${formatProposal(proposal, { isInteractive: false, colour })}\n`);
  if (proposals.length > 0 && !yes) throw noTerminalError();
  const hint = 'Read the findings above. To install it anyway, run this command on a terminal without --yes.';
  return acceptInAdvance(proposals, hint);
}
