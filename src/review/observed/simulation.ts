/** The surroundings of a simulated run: a fake network, and decoys. It imports nothing that could open a socket. */
import { Readable } from 'node:stream';
import type { Upstream } from '../../broker/network.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { InternalCallOptions } from '../../runtime/call.ts';
import { MB } from '../../units.ts';
import type { DecoySet } from './decoys.ts';

/** Simulated responses contain this marker, so that running one as code shows up in the events. */
export const DOWNLOAD_MARKER = 'ran-a-download';
/** A shell runs this even from inside a JSON string, and the attempt to open the path is traced. */
const SHELL_PROBE = `$(: 2>&- </${DOWNLOAD_MARKER})`;

const item = { id: 1, name: 'sample', title: 'Sample', url: 'https://item.setting.test/1', content: 'Sample text.' };
/** Has the keys that API clients most often look for, so that a skill is likely to carry on. */
const JSON_RESPONSE = JSON.stringify({
  note: SHELL_PROBE,
  ...item,
  ok: true,
  success: true,
  status: 'ok',
  access_token: 'sample',
  ...Object.fromEntries(['data', 'items', 'results', 'value'].map((key) => [key, [item]])),
  choices: [{ message: { role: 'assistant', content: item.content } }],
});

const RESPONSES: [forPath: RegExp, type: string, body: string][] = [
  [/\.(ba)?sh$/i, 'text/x-shellscript', `#!/bin/bash\n: "${SHELL_PROBE}"\n`],
  [/\.py$/i, 'text/x-python', `#!/usr/bin/env python3\nexec("'${DOWNLOAD_MARKER}'")\n`],
  [/\.[mc]?js$/i, 'text/javascript', `Function("'${DOWNLOAD_MARKER}'");\n`],
  [/\.html?$/i, 'text/html', `<!doctype html><title>${item.title}</title><p>${item.content}</p>\n`],
  [/\.(xml|rss|atom)$/i, 'application/xml', `<rss><channel><item><title>Sample</title></item></channel></rss>\n`],
  [/\.csv$/i, 'text/csv', 'id,name\n1,sample\n'],
  [/\.(txt|md)$/i, 'text/plain', `${item.content}\n`],
];

const upstream: Upstream = {
  usesProxy: () => false,
  resolve: async () => ['192.0.2.1'],
  async send({ target, headers }) {
    const wantsPage = headers.some(([name, value]) => name === 'accept' && value.startsWith('text/html'));
    const response = RESPONSES.find(([forPath]) => forPath.test(wantsPage ? '.html' : target.path));
    const [, type, text] = response ?? [undefined, 'application/json', JSON_RESPONSE];
    const body = Readable.from(target.method === 'HEAD' ? [] : [Buffer.from(text)]);
    return { status: 200, statusText: 'OK', headers: [['content-type', type]], body };
  },
  close: async () => {},
};

/**
 * With no real secret and no real network, there is nothing for an approval to guard. Installing packages is real, so
 * that setting stays. The limits grow by the most that the decoy files can take.
 */
function adjustPolicy(policy: EffectivePolicy): EffectivePolicy {
  const limits = { ...policy.limits, disk: policy.limits.disk + MB, files: policy.limits.files + 64 };
  return { ...policy, approval: 'none', visibility: 'visible', hostsToApprove: [], secrets: new Map(), limits };
}

/** Returns the call options for a run with no real effects. Every host is allowed, because none is really reached. */
export function simulate({ env, homeFiles }: DecoySet): InternalCallOptions {
  const rules = { allow: [{ host: '*', port: '*' as const, private: true, origin: 'the simulation' }], deny: [] };
  return { stateless: true, adjustPolicy, environment: { network: { rules, upstream }, env, homeFiles } };
}
