import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { fail, hosting, spy } from '../support/catalog.js';
import { cli, folder, ROOT, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serveScriptedModel, toolCallMessage } from './support.js';

const SKILLS = { weather: { description: 'The forecast for a city.' }, orders: { description: 'Track a parcel.' } };
const file = (cases) => script(typeof cases === 'string' ? cases : JSON.stringify(cases), 'cases.yaml');
/** Lists the rates that were measured, such as "call 3/4". An unmeasured rate is null. */
function counts({ rates }) {
  const measured = Object.entries(rates).filter(([, { rate }]) => rate !== null);
  return measured.map(([name, { count, of }]) => `${name} ${count}/${of}`).join(', ');
}

const ROUTING = [
  { request: 'forecast for Oslo', skill: 'weather', input: { c: 1 }, result: { c: 1 } },
  { request: 'forecast of my delivery', skill: 'orders', input: 1, result: 1 },
  { request: 'forecast of my package', skill: 'orders' },
  { request: 'is it raining', skill: 'weather' },
  { request: 'hello', skill: null },
];

test('by default eval scores the built-in search, runs no skill, and reports unmeasured rates as null', async () => {
  const { sandbox } = await hosting(SKILLS);
  const report = await sandbox.eval(file(ROUTING));
  assert.equal(counts(report), 'rightSkill 2/5, call 3/4, falseCall 0/1');
  assert.deepEqual(report.confusions, [
    { expected: 'orders', chosen: 'weather', count: 2 },
    { expected: 'weather', chosen: null, count: 1 },
  ]);
  assert.deepEqual([report.ranSkills, await sandbox.executions.list()], [false, []]);

  assert.match(counts(await sandbox.eval(file(ROUTING), { run: true })), /success 1\/1, completion 1\/2$/);
});

test('call rate, success rate and completion rate are measured separately', async () => {
  const { sandbox } = await hosting({});
  spy(sandbox, 'double', (n) => (n ? { n: 2 * n, pad: 'x'.repeat(20_000) } : fail()));
  const { endpoint } = await serveScriptedModel({
    good: [toolCallMessage('double', { input: 2 }), 'It is FOUR.'],
    mended: [toolCallMessage('double', '{"in'), toolCallMessage('run_skill', { skill: 'double', input: 2 }), 'four'],
    'wrong input': [toolCallMessage('double', { input: 3 }), 'four'],
    'wrong answer': [toolCallMessage('double', { input: 2 }), 'five'],
    failed: [toolCallMessage('double', { input: 0 }), 'four'],
    guessed: ['four'],
    endless: [toolCallMessage('search_skills')],
  });
  const requests = ['good', 'mended', 'wrong input', 'wrong answer', 'failed', 'guessed', 'endless'];
  const cases = requests.map((request) => ({ request, skill: 'double', result: { n: 4 }, answer: 'four' }));
  const report = await sandbox.eval(file(cases), { endpoint, model: 'm', run: true });
  assert.equal(counts(report), 'rightSkill 5/7, call 5/7, success 4/6, completion 2/7');
  assert.deepEqual(report.cases[2].problems, ['result.n: expected 4, got 6']);
});

test('without run, a model may search and read, and no skill runs', async () => {
  const { sandbox } = await hosting({}, { skills: [folder({ 'guide/SKILL.md': '---\nname: guide\n---\nBe kind.' })] });
  const runs = spy(sandbox, 'mail', undefined, { description: 'Send a letter.' });
  let late;
  const { endpoint } = await serveScriptedModel({
    direct: [toolCallMessage('mail')],
    searching: [
      toolCallMessage('search_skills', { query: 'letter' }),
      ({ data }) => toolCallMessage('run_skill', { skill: data.skills[0].name }),
    ],
    reading: [toolCallMessage('read_skill', { skill: 'guide' }), 'Done.'],
    new: [
      toolCallMessage('search_skills'),
      () => {
        late = spy(sandbox, 'late');
        return toolCallMessage('late');
      },
      'No.',
    ],
  });
  const cases = Object.entries({ direct: 'mail', searching: 'mail', reading: 'guide', new: 'none' });
  const report = await sandbox.eval(file(cases.map(([request, skill]) => ({ request, skill }))), {
    endpoint,
    model: 'm',
  });
  assert.deepEqual([runs, late], [[], []]);
  assert.equal(counts(report), 'rightSkill 4/4, call 3/3, falseCall 0/1');
});

test('eval does not bypass approvals, or consume one that was given for real work', async () => {
  const { sandbox } = await hosting({});
  const runs = spy(sandbox, 'pay', undefined, { tier: 'write' });
  await sandbox.approvals.approve((await sandbox.exec('pay', { input: 1 })).error.details.approvalId);
  const report = await sandbox.eval(file([{ request: 'pay', skill: 'pay', input: 1, result: 1 }]), { run: true });
  assert.deepEqual([runs, report.awaitingApproval, report.ranSkills], [[], 1, false]);
  assert.deepEqual([report.rates.success.rate, report.rates.completion.rate], [null, null]);
});

test('the eval command warns when it runs skills, and --min sets its exit code', async () => {
  const { flags } = await hosting(SKILLS);
  const run = (...more) =>
    cli(['eval', file([...ROUTING.slice(0, 3), { request: '\u001b[2Jhi', skill: 'orders' }]), ...flags, ...more]);
  const dry = await run('--min', '25%', '--min', 'call=0.75');
  assert.deepEqual([dry.code, dry.stderr], [0, '']);
  assert.match(dry.stdout, /none was run\n.*25% {2}1 of 4.*Success rate +not measured.*orders +weather +2/s);
  assert.ok(!dry.stdout.includes('\u001b'));
  const real = await run('--run', '--json', '--min', '26');
  assert.deepEqual([real.code, real.json.ranSkills], [1, true]);
  assert.match(real.stderr, /Skills will really run.*1 of 4, is below 26%/s);
  assert.equal((await run('--min', 'success=0')).code, 1);
  for (const flag of ['--min=sucess=1', '--model=m', '--only=orders', '--approve=call'])
    assert.equal((await run(flag)).code, 2);
});

test('the API key is sent to the endpoint, and appears in no output', async () => {
  const { flags } = await hosting(SKILLS);
  const key = 'sk-very/secret';
  const cases = file([{ request: 'a', skill: 'weather', result: 'sunny' }]);
  const run = (endpoint) =>
    cli(['eval', cases, ...flags, '--endpoint', endpoint, '--model', 'm', '--run', '--json'], {
      env: { SANDBOX_MODEL_KEY: `${key}\n` },
    });
  const refusing = await serve(({ headers }, response) => response.writeHead(401).end(`Bad: ${headers.authorization}`));
  const echoing = await serveScriptedModel({ a: [toolCallMessage('weather', { input: key }), key] });
  const outputs = [
    await run(refusing.url),
    await run(echoing.endpoint),
    await run(`http://me:${key}@${refusing.host}`),
  ];
  const exitCodes = outputs.map(({ code }) => code);
  assert.deepEqual(exitCodes, [1, 0, 2]);
  assert.equal(refusing.seen[0].headers.authorization, `Bearer ${key}`);
  for (const { stdout, stderr } of outputs) assert.doesNotMatch(stdout + stderr, /secret/);
});

test('a busy endpoint is retried, and one that fails or redirects aborts the evaluation', async () => {
  const { sandbox } = await hosting(SKILLS);
  const run = ({ url }) => sandbox.eval(file([{ request: 'hi', skill: 'none' }]), { endpoint: url, model: 'm' });
  const busy = await serve((_request, response) =>
    busy.seen.length === 1
      ? response.writeHead(429, { 'retry-after': '0' }).end()
      : response.end('{"choices":[{"message":{}}]}'),
  );
  assert.equal((await run(busy)).rates.rightSkill.rate, 1);
  for (const handle of [
    (_request, response) => response.end('<html>'),
    (_request, response) => response.writeHead(307, { location: busy.url }).end(),
    (request) => request.socket.destroy(),
  ])
    await assert.rejects(run(await serve(handle)), { code: 'BACKEND_UNAVAILABLE' });
});

test('a cases file may have a BOM, CRLF line endings, mixed-case keys and YAML aliases', async () => {
  const { sandbox } = await hosting(SKILLS);
  const text =
    '\ufeffCases:\r\n- Request: 1.50\r\n  SKILL: NONE\r\n- request: parcel\r\n  skill: &both [Weather, " orders"]\r\n- {request: city, skill: *both}\r\n';
  const { cases } = await sandbox.eval(file(text));
  assert.deepEqual(
    cases.map(({ line, request, expected }) => [line, request, expected.join()]),
    [
      [2, '1.50', ''],
      [4, 'parcel', 'weather,orders'],
      [6, 'city', 'weather,orders'],
    ],
  );
});

test('each error in a cases file is reported with its line number', async () => {
  const { sandbox } = await hosting(SKILLS);
  for (const [text, message] of [
    ['- request: a\n  skil: orders', /:2: "skil" is an unknown key; did you mean "skill"/],
    ['- request: a\n  skill: wether', /:2: "wether" is not among.*did you mean "weather"/],
    ['- request: a\n  skill:', /:2: "skill" must be text/],
    ['- request: a', /:1: the case has no "skill"/],
    ['- {request: a, skill: none, Skill: orders}', /:1: "skill" is given twice/],
    ['- request: a: b', /cases\.yaml:1: /],
    ['- &a {request: a, skill: none, input: *a}', /aliases/],
    ['- request:\u00a0a: b', /:1: a key's colon needs a plain space/],
    ['```yaml\n- {request: a, skill: none}\n```', /:1: This is a Markdown fence/],
    ['cases: []', /no list of cases/],
  ])
    await assert.rejects(sandbox.eval(file(text)), { code: 'INVALID_INPUT', message });
});

test('the example cases score as the manual says', async () => {
  const { json } = await cli(['eval', 'examples/cases.yaml', '--skills', join(ROOT, 'skills'), '--run', '--json'], {
    cwd: ROOT,
  });
  assert.equal(counts(json), 'rightSkill 12/14, call 11/11, falseCall 1/3, success 1/1, completion 1/1');
});
