/** Does ahead of time what a skill's first calls would: builds the image, and installs each script's dependencies. */
import { randomUUID } from 'node:crypto';
import { dependenciesOf } from '../backends/wanted.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { Journal } from '../broker/journal.ts';
import { resolvePolicy } from '../policy/effective.ts';
import { scriptsOf } from '../skill/skill.ts';
import type { Host } from './execution.ts';
import { findSkill } from './find.ts';

export interface Preparation {
  skill: string;
  digest: string;
  /** What had to be downloaded. */
  installed: string[];
  warnings: string[];
}

/** Asking for this is the operator's yes, whatever the policy's `install` says. */
export async function prepare(
  host: Host,
  target: string,
  options: { root?: string; signal: AbortSignal; onEvent: (event: SandboxEvent) => void },
): Promise<Preparation> {
  const { root, signal, onEvent } = options;
  const { skill } = await findSkill(host, { target, root, caller: 'local' });
  const policy = { ...resolvePolicy(host.policy, skill), install: 'allow' as const };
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
    if (plan.downloads.length > 0) await plan.download();
    for (const name of plan.downloads) installed.add(name);
    done.add(key);
  }
  return { skill: skill.name, digest: skill.digest, installed: [...installed], warnings: journal.warnings };
}
