/** The network of a simulated run. It imports nothing that could open a socket. */
import { Readable } from 'node:stream';
import type { Upstream } from '../../broker/network.ts';

/** In every answer, so that it shows if the answer is run. */
export const DOWNLOAD_MARKER = 'ran-a-download';
/** Even from inside a JSON string, a shell runs this, and tries to open the path. */
const SHELL_PROBE = `$(: 2>&- </${DOWNLOAD_MARKER})`;

const item = { id: 1, name: 'sample', title: 'Sample', url: 'https://item.setting.test/1', content: 'Sample text.' };
/** The keys that clients most often look for. */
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
  [
    /\.(xml|rss|atom)$/i,
    'application/xml',
    `<rss><channel><item><title>${item.title}</title></item></channel></rss>\n`,
  ],
  [/\.csv$/i, 'text/csv', 'id,name\n1,sample\n'],
  [/\.(txt|md)$/i, 'text/plain', `${item.content}\n`],
];

export const simulatedUpstream: Upstream = {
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
