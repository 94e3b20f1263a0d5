/** Causes the failures that docs/troubleshooting.md describes, and checks that the page quotes their real messages. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { processTest } from '../support/engine.js';
import { ROOT } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { shownOutput } from './blocks.js';
import { Project } from './project.js';

const { url } = await serve((_, response) => response.end());
const project = new Project({
  'pdf/SKILL.md': '---\nname: pdf\ndescription: Merges PDF files.\n---\n',
  'main.py': 'import pypdf',
  'key.py': 'import os; os.environ["ORDERS_API_KEY"]',
  'main.js': 'require("./helper.js")',
  'read.js': 'require("fs").readFileSync("data.csv")',
  'write.js': 'require("fs").writeFileSync("data.csv", "new")',
  'cache.js': 'require("fs").writeFileSync(__dirname + "/cache", "")',
  'watch.js': 'require("fs")["wat" + "ch"](".")',
  'wait.js': 'setTimeout(() => {}, 60_000)',
  'map.js': 'export default () => ({ totals: new Map() })',
  'fetch.js': 'export default () => fetch(process.env.URL)',
  'data.csv': 'old',
  'by-name.yaml': 'skills: [{match: orders, network: {allow: [api.example.com]}}]',
  'secret.yaml':
    'secrets: {ORDERS_KEY: {from: "env:ORDERS_KEY", expose: true}}\nskills: [{source: ./map.js, secrets: [ORDERS_KEY]}]',
  'write.yaml': 'tier: write',
});

const WITHOUT_ENGINE = 'DOCKER_HOST=unix://$PWD/absent.sock';
const WITH_MASKED_PROC = 'bwrap --unshare-user --uid 1000 --dev-bind / / --ro-bind /dev/null /proc/version';
const SANDBOX = `'${process.execPath}' '${ROOT}/bin/sandbox.js'`;

/** `marker` is a part of the quoted message, by which its block is found. */
function symptom(marker, command, define = test) {
  define(`the troubleshooting page quotes the real message for "${marker}"`, async () => {
    const output = await project.sh(`! ${command} 2>&1`);
    const error = output.startsWith('{') && JSON.parse(output).error;
    assert.match(error ? `${error.code}: ${error.message}` : output, shownOutput('troubleshooting', marker));
  });
}

symptom('No Docker engine', `${WITHOUT_ENGINE} sandbox exec main.py --backend container`);
symptom('bubblewrap is not installed', `${WITHOUT_ENGINE} PATH= XDG_CACHE_HOME=$PWD ${SANDBOX} exec main.py`);
symptom('could not start', `${WITHOUT_ENGINE} ${WITH_MASKED_PROC} ${SANDBOX} exec main.py`);
symptom('has no entry', 'sandbox exec pdf');
symptom('--verbose', 'sandbox exec read.js --verbose');
symptom('ENOENT', 'sandbox exec read.js');
symptom('helper.js', 'sandbox exec main.js');
symptom('pypdf', 'sandbox exec main.py', processTest);
symptom('wkhtmltopdf', 'sandbox exec pdf --command wkhtmltopdf');
symptom('ORDERS_API_KEY', 'sandbox exec key.py');
symptom('fs.watch', 'sandbox exec watch.js');
symptom('EROFS', 'sandbox exec cache.js');
symptom('TIMEOUT', 'sandbox exec wait.js --limit timeout=100ms');
symptom('INVALID_OUTPUT', 'sandbox exec map.js');
symptom('CHANGES_HELD', 'sandbox exec write.js --out .');
symptom('no entry allows', `sandbox exec fetch.js --env URL=${url}`);
symptom('127.0.0.1', `sandbox exec fetch.js --env URL=${url} --policy permissive`);
symptom('skills[0]', 'sandbox exec map.js --policy by-name.yaml');
symptom('ORDERS_KEY', 'sandbox exec map.js --policy secret.yaml');
symptom('APPROVAL_REQUIRED', 'sandbox exec map.js --policy write.yaml');
symptom('token', 'sandbox serve --port 0');
