/** Tells whether two calls are the same. */
import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import { bringIn } from '../broker/files/bring-in.ts';
import { FileTree } from '../broker/files/tree.ts';
import { Journal } from '../broker/journal.ts';
import { parseExactly } from '../json.ts';
import { resolvePolicy } from '../policy/effective.ts';
import { isMap } from '../skill/manifest-text.ts';
import type { Execution, Host } from './execution.ts';
import { findSkill } from './find.ts';

function inOrder(_key: string, value: unknown): unknown {
  if (value instanceof Map) return [...value];
  if (!isMap(value) || JSON.isRawJSON(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The order of an object's keys makes no difference. */
export const fingerprintOf = (value: unknown): string => hash('sha256', JSON.stringify(value, inOrder));

/** They are copied as for a run, so the same limits bound the work. */
async function hashFiles(host: Host, { call, signal }: Execution) {
  const { skill } = await findSkill(host, call);
  const journal = new Journal('');
  const tree = new FileTree(skill.snapshot, resolvePolicy(host.policy, skill, call.grants).limits, journal);
  const brought = await bringIn(tree, call, journal, signal).finally(() => tree.store.remove());
  return brought.map(({ path, sha256 }) => [path, sha256]);
}

/** What the caller has asked for, whichever version would answer. A stream that is still arriving equals nothing. */
export async function fingerprintOfCall(host: Host, execution: Execution): Promise<string> {
  const { target, root, command, input, args, stdin, liveStdin, files } = execution.call;
  return fingerprintOf({
    target: /^\.{0,2}\//.test(target) ? resolve(target) : target,
    root,
    command,
    args,
    input: input && parseExactly(String(input)),
    stdin: stdin ? hash('sha256', stdin) : !input && liveStdin && execution.meta.executionId,
    files: files.length > 0 ? await hashFiles(host, execution) : [],
  });
}
