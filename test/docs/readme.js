/** Tests the examples in the README. */
import assert from 'node:assert/strict';
import { serve } from '../support/server.js';
import { example } from './blocks.js';
import { LISTENING, Project, SUCCESS, shellExample } from './project.js';

shellExample('README', 'csv-summary', [SUCCESS]);
shellExample('README', 'sandbox review', [/web-search/]);
shellExample('README', 'sandbox add', [/summarize/, SUCCESS, /summarize/]);
shellExample('README', 'sandbox serve', [/"mcpServers"/, LISTENING]);

example('README', 'sh', 'page-fetch', async (block) => {
  const { url, host } = await serve((_, response) => response.setHeader('content-type', 'text/html').end('<p>Hello'));
  const values = { 'https://example.com': url, 'example.com': host };
  await new Project().follow(block, [[1, /NETWORK_DENIED/], /"text": "Hello"/, /policy\.yaml/], values);
});

example('README', 'js', 'createSandbox', async (block) => {
  const project = new Project();
  // The example is for another project, which has only the package.
  await project.sh('rm -r skills');
  assert.deepEqual(await project.evaluate(block, '[status, error]'), ['success', null]);
});
