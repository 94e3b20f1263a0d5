/** `install`, `install --adopt`, `update` and `uninstall`, for the command line and the library. */
import { abbreviateList, pluralize } from '../display-text.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { requireAll, type SourceContents, type SourceSkill } from '../operations/source-skills.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { resolveWorkspaceDir } from '../runtime/workspace.ts';
import { toSkillName } from '../skill-name.ts';
import type { Store } from '../store/store.ts';
import type { Scope } from './agent-folders.ts';
import { type Agent, detectAgents, requireAgent } from './agents.ts';
import { type Acceptance, type InstallOptions, type InstallResult, installAll } from './install.ts';
import type { InstallRequest, Proposal } from './proposal.ts';
import { findAdoptable, findUpdates, listTargets, selectInstalls } from './requests.ts';
import { openSource, parseSource, selectSkills, withoutLogin } from './source.ts';
import { type UninstallResult, uninstall } from './uninstall.ts';

/** Nobody approves anything during an install's review, so it downloads nothing before the user has agreed. */
export const INSTALL_SETUP = { policy: 'standard', onApproval: undefined };

export interface FolderSelection {
  /** Names such as `claude-code`. An install defaults to the agents that are detected, and the others to all. */
  agents?: string[];
  /** Uses the user's global folders, and not those of the project in the current folder. */
  global?: boolean;
}

export interface SkillSelection extends FolderSelection {
  /** The names of the skills to take. */
  skills?: string[];
  /** Takes every skill. */
  all?: boolean;
  /** Looks only in this folder of the source. */
  path?: string;
  /** The git branch, tag or commit to fetch. */
  ref?: string;
}

/** Asks a person for what the selection leaves open. */
export interface Picker {
  pickSkills<Found extends SourceSkill>(contents: SourceContents<Found>, signal: AbortSignal): Promise<Found[]>;
  pickAgents(detected: Agent[], project: string | null, signal: AbortSignal): Promise<Agent[]>;
}

type Options = InstallOptions & { picker?: Picker };

const toScope = ({ agents, global }: FolderSelection): Scope => ({
  agents: agents?.map(requireAgent),
  isGlobal: global,
});

async function chooseSkills<Found extends SourceSkill>(
  contents: SourceContents<Found>,
  { skills, all }: SkillSelection,
  { picker, signal }: Options,
): Promise<Found[]> {
  if (all || skills?.includes('*')) return requireAll(contents);
  if (skills) return selectSkills(contents, skills);
  if (contents.skills.length === 0) return requireAll(contents);
  if (picker) return picker.pickSkills(contents, signal);
  const names = contents.skills.map(({ skill }) => skill.name);
  const message = `The source has ${pluralize(names.length, 'skill')}: ${abbreviateList(names, 30)}. Nothing was changed.`;
  throw invalidInput(message, 'Name some with --skill, or pass --all. --list describes them.');
}

async function chooseAgents(project: string | null, { picker, signal }: Options): Promise<Agent[]> {
  const detected = detectAgents(project);
  if (picker) return picker.pickAgents(detected, project, signal);
  if (detected.length > 0) return detected;
  throw invalidInput('No coding agent was found. Nothing was changed.', 'Name one, as in --agent claude-code.');
}

async function fetchSkills(text: string, { ref, path }: SkillSelection, { signal, onProgress }: Options) {
  const { source, skill } = parseSource(text, { ref, subfolder: path });
  if (!source.location.startsWith('/')) onProgress(`Fetching ${withoutLogin(source.location)}`);
  return Object.assign(await openSource(source, signal), { namedSkill: skill });
}

/** Returns the skills of a source or, without one, those that can be adopted. */
export async function findInstallable(
  store: Store,
  source: string | undefined,
  selection: SkillSelection,
  options: Options,
): Promise<SourceContents> {
  const scope = toScope(selection);
  if (source === undefined) return findAdoptable(store, scope);
  await using opened = await fetchSkills(source, selection, options);
  return opened;
}

export const listFound = ({ skills, problems }: SourceContents) => ({
  skills: skills.map(({ skill: { name, digest, manifest }, origin }) => ({
    name,
    description: manifest.description,
    digest,
    source: origin,
  })),
  problems,
});

export async function installSource(runtime: Runtime, source: string, selection: SkillSelection, options: Options) {
  const { store } = runtime.services;
  const namedAgents = toScope(selection).agents;
  const project = selection.global
    ? null
    : await resolveWorkspaceDir(process.cwd(), store.dir).catch((error) => {
        throw invalidInput(error.message, "Run this in a project's folder, or pass --global.");
      });
  await using opened = await fetchSkills(source, selection, options);
  const names = opened.namedSkill ? [opened.namedSkill, ...(selection.skills ?? [])] : selection.skills;
  const isOnlyChoice = opened.isSingleSkill && opened.skills.length > 0 && !names && !selection.all;
  const skills = isOnlyChoice
    ? opened.skills.slice(0, 1)
    : await chooseSkills(opened, { ...selection, skills: names }, options);
  const agents = namedAgents ?? (await chooseAgents(project, options));
  const requests: InstallRequest[] = [];
  for (const found of skills) {
    const targets = await listTargets(store, found.skill.name, agents, project);
    requests.push({ ...found, source: opened.source, targets });
  }
  return await installAll(runtime, requests, options);
}

export async function adopt(runtime: Runtime, selection: SkillSelection, options: Options): Promise<InstallResult[]> {
  const found = await findAdoptable(runtime.services.store, toScope(selection));
  if (found.skills.length + found.problems.length === 0) return [];
  const all = selection.all || (!options.picker && !selection.skills);
  return installAll(runtime, await chooseSkills(found, { ...selection, all }, options), options);
}

export async function update(runtime: Runtime, name: string | undefined, selection: FolderSelection, options: Options) {
  const { store } = runtime.services;
  const installs = await selectInstalls(store, name && toSkillName(name), toScope(selection));
  if (installs.length === 0) return [];
  await using resources = new AsyncDisposableStack();
  const requests = await findUpdates(store, installs, resources, options);
  // The user chose each source when installing from it.
  return await installAll(runtime, requests, { ...options, replace: true });
}

/** Removes the project's copies or, if it has none, the global ones. */
export async function uninstallByName(
  store: Store,
  typed: string,
  selection: FolderSelection,
): Promise<UninstallResult[]> {
  const name = toSkillName(typed);
  const selected = await selectInstalls(store, name, toScope(selection), true);
  const inProject = selected.filter(({ project }) => project !== null);
  return uninstall(store, name, inProject.length > 0 ? inProject : selected);
}

export const toPlainAcceptance = (proposal: Proposal): Acceptance => ({
  proposal,
  keys: [],
  keepsEarlierGrants: false,
});

/** Consent that was given before the review covers no dangerous skill. */
export function acceptInAdvance(proposals: Proposal[], hint: string): Acceptance[] {
  const dangerous = proposals.flatMap(({ review }) => (review.verdict === 'dangerous' ? review.skill : []));
  if (dangerous.length === 0) return proposals.map(toPlainAcceptance);
  const message = `A dangerous skill is not installed unasked: ${dangerous.join(', ')}. Nothing was changed.`;
  throw new SandboxError('APPROVAL_REQUIRED', message, hint, { dangerous });
}
