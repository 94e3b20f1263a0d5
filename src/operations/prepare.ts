/**
 * Implements `sandbox prepare`: builds the image and installs each script's dependencies, so that first calls need not
 * wait.
 */
import { randomUUID } from 'node:crypto';
import { installsPackages } from '../backends/backends.ts';
import { EventLog } from '../broker/event-log.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { findDependencies } from '../packages/dependencies.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { findSkill } from '../runtime/resolve.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { listScripts, type Skill } from '../skill/skill.ts';

export interface Preparation {
  skill: string;
  digest: string;
  /** The packages that were downloaded. */
  installed: string[];
  warnings: string[];
}

interface PrepareOptions {
  signal: AbortSignal;
  onEvent: (event: SandboxEvent) => void;
}

/** Running this command counts as the operator's approval to download, whatever the policy's `install` says. */
export async function prepare(
  services: RuntimeServices,
  target: string,
  options: PrepareOptions & { root?: string },
): Promise<Preparation> {
  const { skill } = await findSkill(services, { target, root: options.root, caller: 'local' });
  return prepareWithPolicy(services, skill, { ...resolvePolicy(services.policy, skill), install: 'allow' }, options);
}

/** Asks nobody for approval, so it downloads only if the policy says `install: allow`. */
export async function prepareWithPolicy(
  services: RuntimeServices,
  skill: Skill,
  policy: EffectivePolicy,
  { signal, onEvent }: PrepareOptions,
): Promise<Preparation> {
  const eventLog = new EventLog(randomUUID(), onEvent);
  const isWholeSkill = skill.location.folder !== undefined && skill.location.script === undefined;
  const installed = new Set<string>();
  const done = new Set<string>();
  let hasPackages = false;
  // `undefined` stands for a shell command, which needs preparing only if the skill declares packages.
  for (const script of isWholeSkill ? [skill.script, ...listScripts(skill), undefined] : [skill.script]) {
    const { pip, npm } = findDependencies(skill, script, policy);
    hasPackages ||= pip.length > 0 || npm !== undefined;
    const key = JSON.stringify([pip, npm]);
    if (done.has(key) || (script === undefined && pip.length === 0 && !npm)) continue;
    const spec = { ...(script === undefined ? { command: '' } : { script }), skill, policy, signal };
    const choice = await services.backends.choose(spec);
    if (!installsPackages(choice.backend)) continue;
    const prepared = await services.backends.prepare(choice, spec, eventLog);
    const downloads = policy.install === 'allow' ? prepared.downloads : [];
    if (downloads.length > 0) await prepared.download();
    for (const name of downloads) installed.add(name);
    done.add(key);
  }
  if (!hasPackages)
    eventLog.warn('Neither the skill nor the policy declares any package. If a policy does, pass it with --policy.');
  return { skill: skill.name, digest: skill.digest, installed: [...installed], warnings: eventLog.warnings };
}
