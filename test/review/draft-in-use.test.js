/** A skill's documented commands run under its draft, with real inputs and a real server behind a proxy on loopback. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { policyFile } from '../support/policy.js';
import { servePublicHosts } from '../support/public-hosts.js';
import { cli, folder } from '../support/sandbox.js';
import { identityOf, serveTls, trusting } from '../support/tls.js';
import { review } from './support.js';

const identity = identityOf('api.orders.test,DNS:git.test,DNS:hook.test');
const repository = folder({ 'README.md': 'the real one\n' });
const git = (args, options) => execFileSync('git', args, { cwd: repository, stdio: 'pipe', ...options });
for (const command of ['init', 'add .', '-c user.name=a -c user.email=a@mail.test commit -m first'])
  git(command.split(' '));

function respond({ url, method, headers }, response, body) {
  const uploadPack = (...flags) => git(['upload-pack', '--stateless-rpc', ...flags, '.'], { input: body });
  const send = (type, ...parts) =>
    response.writeHead(200, { 'content-type': type }).end(Buffer.concat(parts.map((part) => Buffer.from(part))));
  if (url.includes('/info/refs'))
    send(
      'application/x-git-upload-pack-advertisement',
      '001e# service=git-upload-pack\n0000',
      uploadPack('--advertise-refs'),
    );
  else if (url.endsWith('/git-upload-pack')) send('application/x-git-upload-pack-result', uploadPack());
  else if (url === '/export') send('text/plain', Buffer.alloc(20e6, 'a'));
  else
    send('application/json', JSON.stringify({ phase: 'ready to ship', method, key: headers['x-key'] === 'real-key' }));
}

async function draftFor(files, commands, flags = []) {
  const text = `---\nname: orders\ndescription: A test.\n---\n\n\`\`\`sh\n${commands.join('\n')}\n\`\`\`\n`;
  const [skill, path] = [folder({ 'SKILL.md': text, ...files }), join(folder(), 'draft.yaml')];
  await review(skill, ['--draft-policy', path, ...flags]);
  const hosts = await servePublicHosts(respond, (handle) => serveTls(handle, identity));
  const env = { ...hosts.env, ...trusting(identity), ORDERS_KEY: 'real-key' };
  // With `proxyResolves` no name is looked up.
  const policy = policyFile(JSON.stringify({ extends: path, network: { proxyResolves: true } }));
  const exec = async (command, ...more) =>
    (await cli(['exec', skill, '--policy', policy, '--command', command, ...more], { env })).json;
  const uncomment = (pattern) =>
    writeFileSync(
      path,
      readFileSync(path, 'utf8').replace(/^( *)# (.*)/gm, (line, indent, rest) =>
        pattern.test(rest) ? indent + rest : line,
      ),
    );
  return { exec, uncomment, seen: hosts.seen, text: readFileSync(path, 'utf8') };
}

test('a draft lets a real git clone work, and allows no other POST to that host', async () => {
  const command = 'git clone --quiet https://git.test/team/app.git /tmp/app && cat /tmp/app/README.md';
  const { exec, text } = await draftFor({}, [command]);
  const cloned = await exec(command);
  assert.equal(cloned.data, 'the real one\n', text + JSON.stringify(cloned.error));
  const pushed = await exec('curl -fsS -d a https://git.test/team/app.git/git-receive-pack');
  assert.equal(pushed.error.code, 'NETWORK_DENIED');
});

test('documented commands work with real responses and large inputs, and comments work once uncommented', async () => {
  const code = `import json, os, sys, urllib.request
def call(method, url, headers={}):
    return urllib.request.urlopen(urllib.request.Request(url, method=method, headers=headers)).read()
state = os.path.expanduser("~/.orders-region")
action = sys.argv[1]
if action == "init":
    open(state, "w").write("north")
elif action == "ship":
    region = open(state).read()
    if json.loads(call("GET", "https://api.orders.test/queue")).get("phase", "").split()[-1:] == ["sh" + "ip"]:
        print(region, json.loads(call("POST", "https://api.orders.test/ship"))["method"], len(call("GET", "https://api.orders.test/export")))
elif action == "count":
    print(len(open(sys.argv[2]).read().split()))
elif action == "whoami":
    print(json.loads(call("GET", "https://api.orders.test/me", {"x-key": os.environ["ORDERS_KEY"]})).get("key"))
elif len(action) > 40:
    print(urllib.request.urlopen("https://hook.test/done").status)`;
  const run = (args) => `python3 scripts/orders.py ${args}`;
  const commands = ['init', 'ship', 'count notes.txt', 'whoami'].map(run);
  const { exec, uncomment, text } = await draftFor({ 'scripts/orders.py': code }, commands);
  const succeed = async (...call) => {
    const { data, error } = await exec(...call);
    assert.equal(error, null, text + JSON.stringify(error));
    return String(data).trim();
  };
  await succeed(run('init'));
  assert.equal(await succeed(run('ship')), 'north POST 20000000');
  const notes = join(folder({ 'notes.txt': 'a few words '.repeat(2e6) }), 'notes.txt');
  assert.equal(await succeed(run('count notes.txt'), '--file', notes), '6000000');

  const both = `${run('whoami')} && ${run('x'.repeat(50))}`;
  assert.match((await exec(`${run('x'.repeat(50))}; test -n "$ORDERS_KEY"`)).meta.denials[0].target, /hook\.test/);
  uncomment(/^(- .*(hook\.test|ORDERS_KEY)|ORDERS_KEY:)/);
  assert.equal(await succeed(both), 'True\n200');
});
