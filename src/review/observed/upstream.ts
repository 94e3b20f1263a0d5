/** The network of a simulated run. It imports nothing that could open a socket. */
import { Readable } from 'node:stream';
import type { Upstream } from '../../broker/network.ts';

/** In every answer, so that it shows if the answer is run. */
export const DOWNLOAD_MARK = 'ran-a-download';
/** Even from inside a JSON string, a shell runs this, and tries to open the path. */
const IN_SHELL = `$(: 2>&- </${DOWNLOAD_MARK})`;

const item = { id: 1, name: 'sample', title: 'Sample', url: 'https://item.setting.test/1', content: 'Sample text.' };
/** The keys that clients most often look for. */
const JSON_ANSWER = JSON.stringify({
  note: IN_SHELL,
  ...item,
  ok: true,
  success: true,
  status: 'ok',
  access_token: 'sample',
  ...Object.fromEntries(['data', 'items', 'results', 'value'].map((key) => [key, [item]])),
  choices: [{ message: { role: 'assistant', content: item.content } }],
});

const ANSWERS: [forPath: RegExp, type: string, body: string][] = [
  [/\.(ba)?sh$/i, 'text/x-shellscript', `#!/bin/bash\n: "${IN_SHELL}"\n`],
  [/\.py$/i, 'text/x-python', `#!/usr/bin/env python3\nexec("'${DOWNLOAD_MARK}'")\n`],
  [/\.[mc]?js$/i, 'text/javascript', `Function("'${DOWNLOAD_MARK}'");\n`],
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
    const answer = ANSWERS.find(([forPath]) => forPath.test(wantsPage ? '.html' : target.path));
    const [, type, text] = answer ?? [undefined, 'application/json', JSON_ANSWER];
    const body = Readable.from(target.method === 'HEAD' ? [] : [Buffer.from(text)]);
    return { status: 200, statusText: 'OK', headers: [['content-type', type]], body };
  },
  close: async () => {},
};
