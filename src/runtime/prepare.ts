/** Does ahead of time what a skill's first calls would: builds the image, and installs each script's dependencies. */
import { randomUUID } from 'node:crypto';
import { dependenciesOf } from '../backends/wanted.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { Journal } from '../broker/journal.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { type Skill, scriptsOf } from '../skill/skill.ts';
import type { Host } from './execution.ts';
import { findSkill } from './find.ts';

export interface Preparation {
  skill: string;
  digest: string;
  /** What had to be downloaded. */
  installed: string[];
  warnings: string[];
}

interface Watched {
  signal: AbortSignal;
  onEvent: (event: SandboxEvent) => void;
}

/** Asking for this is the operator's yes, whatever the policy's `install` says. */
export async function prepare(host: Host, target: string, options: Watched & { root?: string }): Promise<Preparation> {
  const { skill } = await findSkill(host, { target, root: options.root, caller: 'local' });
  return prepareUnder(host, skill, { ...resolvePolicy(host.policy, skill), install: 'allow' }, options);
}

/** Nobody is asked, so it downloads only under `install: allow`. */
export async function prepareUnder(
  host: Host,
  skill: Skill,
  policy: EffectivePolicy,
  { signal, onEvent }: Watched,
): Promise<Preparation> {
  const journal = new Journal(randomUUID(), onEvent);
  const isWhole = skill.location.folder !== undefined && skill.location.script === undefined;
  const installed = new Set<string>();
  const done = new Set<string>();
  // For a folder, `undefined` stands for a shell command, which is worth preparing only for its packages.
  for (const script of isWhole ? [skill.script, ...scriptsOf(skill), undefined] : [skill.script]) {
    const { pip, npm } = dependenciesOf(skill, script, policy);
    const key = JSON.stringify([pip, npm]);
    if (done.has(key) || (script === undefined && pip.length === 0 && !npm)) continue;
    const prospect = { skill, script, policy, journal, signal };
    const choice = await host.backends.choose(prospect);
    if (choice.backend === 'isolate') continue;
    const plan = await host.backends.plan(choice, prospect);
    const downloads = policy.install === 'allow' ? plan.downloads : [];
    if (downloads.length > 0) await plan.download();
    for (const name of downloads) installed.add(name);
    done.add(key);
  }
  return { skill: skill.name, digest: skill.digest, installed: [...installed], warnings: journal.warnings };
}
