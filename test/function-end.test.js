/** How a function's call ends, on every backend: `ctx.signal` with its grace period, and work that was not awaited. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test as localTest } from 'node:test';
import { STOP_GRACE_MS } from '../src/backends/function-end.ts';
import { codeOf, hosting, spy } from './support/catalog.js';
import { processTest, TEST_BY_BACKEND } from './support/engine.js';
import { fleetTest, startFleet } from './support/fleet.js';
import { folder, openSandbox, script, until } from './support/sandbox.js';
import { serve } from './support/server.js';

const SLEEP = 'const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));';
const never = () => new Promise(() => {});

/** `/slow` answers after the 2 s that unawaited work gets, `/hang` never answers, and `/events` never ends. */
async function startServer() {
  const answered = [];
  const server = await serve(({ url }, response) => {
    response.on('finish', () => answered.push(url));
    if (url === '/slow') setTimeout(() => response.end('{}'), 3000);
    else if (url === '/events') {
      const timer = setInterval(() => response.write('data\n'), 50);
      response.on('close', () => clearInterval(timer));
    } else if (url === '/large') response.end(Buffer.alloc(2 ** 20));
    else if (url !== '/hang') setTimeout(() => response.end('{"next":"/second"}'), 30);
  });
  const requests = () => server.seen.map(({ method, url, body }) => `${method} ${url} ${body}`.trim());
  return { ...server, answered, requests, options: { input: { url: server.url }, allowHosts: [server.host] } };
}

/** Cancels the call once it has requested `/started`. */
async function execAndCancel(exec, server, options) {
  const controller = new AbortController();
  const ending = exec({ ...server.options, ...options, signal: controller.signal });
  await until(() => server.requests().includes('GET /started'));
  controller.abort();
  return ending;
}

/** Until the result is disposed of, a timer that this process sets for `delayMs` fires after 20 s instead. */
function postponeTimers(delayMs) {
  const original = globalThis.setTimeout;
  globalThis.setTimeout = (callback, ms, ...args) => original(callback, ms === delayMs ? 20_000 : ms, ...args);
  return { [Symbol.dispose]: () => Object.assign(globalThis, { setTimeout: original }) };
}

const CLEANS_UP = `export default async ({ url }, { signal, log }) => {
  await fetch(url + '/started');
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  log(signal.reason.name);
  fetch(url + '/cleanup', { method: 'POST' });
  return 'too late';
}`;

for (const [backend, test] of Object.entries(TEST_BY_BACKEND)) {
  // These tests mostly wait, so they overlap, except where starting processes would take CPU time from a grace period.
  describe(backend, { concurrency: backend === 'isolate' ? 3 : 1 }, async () => {
    const sandbox = await openSandbox({ workers: 4 });
    const run = (code, options) => sandbox.exec(script(code, 'skill.mjs'), { backend, ...options });

    test('ctx.signal fires on a timeout and on cancellation, and the function can clean up', async () => {
      const [first, second] = [await startServer(), await startServer()];
      const late = await run(CLEANS_UP, { ...first.options, limits: { timeout: '8s' } });
      assert.deepEqual([codeOf(late), late.data, late.meta.logs.stderr], ['TIMEOUT', null, 'TimeoutError\n']);
      const canceled = await execAndCancel((options) => run(CLEANS_UP, options), second);
      assert.deepEqual(
        [codeOf(canceled), canceled.data, canceled.meta.logs.stderr],
        ['CANCELED', null, 'AbortError\n'],
      );
      for (const server of [first, second]) assert.deepEqual(server.requests(), ['GET /started', 'POST /cleanup']);
    });

    test('ctx.signal reaches a function that polls it between immediates, or has passed it to fetch', async () => {
      const waits = [
        'while (!signal.aborted) await new Promise(setImmediate)',
        'await fetch(url + "/hang", { signal }).catch(() => {})',
      ];
      for (const wait of waits) {
        const code = `export default async ({ url }, { signal, log }) => { await fetch(url + '/started'); ${wait}; log('saw it') }`;
        const ended = await execAndCancel((options) => run(code, options), await startServer());
        assert.deepEqual([codeOf(ended), ended.meta.logs.stderr], ['CANCELED', 'saw it\n'], wait);
      }
    });

    test('the grace period is bounded, and the limits and the policy still apply during it', async () => {
      const other = await startServer();
      const exceedsMemory =
        'new Uint8Array(new WebAssembly.Memory({ initial: 2600 }).buffer).fill(1); await sleep(10_000); log("unbounded")';
      const reactions = [
        'for (;;);',
        'setInterval(() => {}, 10)',
        exceedsMemory,
        `await fetch('${other.url}').catch(() => {}); await fetch(url + '/second').catch(() => {})`,
      ];
      for (const reaction of reactions) {
        // With a long grace period, only the memory limit can stop this reaction before it logs.
        using _longGrace = reaction === exceedsMemory ? postponeTimers(STOP_GRACE_MS) : undefined;
        const server = await startServer();
        const code = `${SLEEP} export default ({ url }, { signal, log }) => new Promise(() => {
          signal.onabort = async () => { log('fired'); ${reaction} };
          fetch(url + '/started').catch(() => {});
        })`;
        const limits = { memory: '128MB', requests: 1, timeout: '10min', cpu: '10min' };
        const ended = await execAndCancel((options) => run(code, options), server, { limits });
        assert.deepEqual([codeOf(ended), ended.meta.logs.stderr], ['CANCELED', 'fired\n'], reaction);
        assert.deepEqual([server.requests(), other.seen], [['GET /started'], []]);
      }
    });

    test('an unawaited request is sent, and so are the requests that it leads to', async () => {
      const post = (path) => `fetch(url + '${path}', { method: 'POST', body: 'b' })`;
      const starts = [
        [post('/a'), ['POST /a b']],
        [`fetch(url + '/a')`, ['GET /a']],
        [`http.request(url + '/a', { method: 'PUT' }).end('b')`, ['PUT /a b']],
        [`setTimeout(() => ${post('/a')})`, ['POST /a b']],
        [`fs.writeFile('a', 'b').then(() => fs.readFile('a')).then(() => ${post('/a')})`, ['POST /a b']],
        [`fetch(url + '/a').then((r) => r.json()).then(({ next }) => fetch(url + next))`, ['GET /a', 'GET /second']],
        [`${post('/slow')}.then(() => ${post('/a')})`, ['POST /slow b', 'POST /a b']],
        [`${post('/a')}; throw new Error('mine')`, ['POST /a b'], 'SKILL_ERROR'],
      ];
      for (const [start, expected, code = 'success'] of starts) {
        const server = await startServer();
        const source = `import http from 'node:http'; import fs from 'node:fs/promises';
          export default ({ url }) => { setInterval(() => {}, 20); ${start}; return 1 }`;
        const ended = await run(source, server.options);
        assert.deepEqual(
          [codeOf(ended), server.requests(), server.answered.length],
          [code, expected, expected.length],
          start,
        );
        assert.deepEqual(
          ended.meta.warnings.filter((warning) => /await/.test(warning)),
          [],
        );
      }
    });

    test('unawaited file writes complete, and do not change the returned result', async () => {
      const outDir = folder();
      const code = `import fs from 'node:fs'; import { Readable } from 'node:stream'; import { createGzip, createGunzip } from 'node:zlib';
        export default () => {
          const result = { files: 0 };
          (async () => { for (const name of 'abc') await fs.promises.appendFile('letters', name); result.files++ })();
          Readable.from(Array(200).fill('x'.repeat(5000))).pipe(createGzip()).pipe(createGunzip()).pipe(fs.createWriteStream('stream'));
          return result;
        }`;
      assert.deepEqual((await run(code, { outDir })).data, { files: 0 });
      assert.deepEqual(
        [readFileSync(join(outDir, 'letters'), 'utf8'), readFileSync(join(outDir, 'stream')).length],
        ['abc', 1e6],
      );
    });

    test('a nested call that is not awaited runs to its end', async () => {
      const code = 'export default (_, ctx) => { ctx.call("slow", 1); return 2 }';
      const { sandbox } = await hosting({ outer: code }, { policy: { calls: { allow: ['slow'] } } });
      spy(sandbox, 'slow', () => new Promise((resolve) => setTimeout(resolve, 2500)));
      const { data, meta } = await sandbox.exec('outer', { backend });
      const children = await sandbox.executions.list({ parentId: meta.executionId });
      assert.deepEqual([data, children.map(({ state }) => state)], [2, ['succeeded']]);
    });

    test('timers, polling and endless reads do not keep a call running until its timeout', async () => {
      const leftovers = [
        ['setInterval(() => {}, 1); setTimeout(() => {}, 1e6); ctx.signal'],
        ['const post = () => fetch(url, { method: "POST" }); post(); setInterval(post, 5)'],
        ['(function poll() { fetch(url, { method: "POST" }); setTimeout(poll, 5) })()'],
        ['(function spin() { setImmediate(spin) })()'],
        ['await fetch(url + "/large")'],
        ['fetch(url + "/events").then((response) => response.text())'],
        ['fetch(url + "/hang", { method: "POST", signal: AbortSignal.timeout(100) }).catch(() => {})'],
        ['await Promise.race([fetch(url + "/hang"), sleep(10)])', /did not await was still running/],
        [
          'fetch("http://denied.test", { method: "POST" }).then((response) => response.json())',
          /did not await has failed/,
        ],
      ];
      for (const [leftover, warning] of leftovers) {
        const code = `${SLEEP} export default async ({ url }, ctx) => { ${leftover}; return 1 }`;
        const ended = await run(code, { ...(await startServer()).options, limits: { requests: 10_000 } });
        assert.deepEqual([codeOf(ended), ended.data], ['success', 1], leftover);
        if (warning) assert.match(ended.meta.warnings.join(), warning, leftover);
      }
    });

    test('an unawaited POST that is never answered ends in TIMEOUT', async () => {
      const code = 'export default ({ url }) => { fetch(url + "/hang", { method: "POST" }); return 1 }';
      assert.equal(codeOf(await run(code, { ...(await startServer()).options, limits: { timeout: '3s' } })), 'TIMEOUT');
    });
  });
}

localTest('ctx.signal fires even if the function first reads it after the call was canceled', async () => {
  // The host waits only 50 ms (SIGNAL_WINDOW_MS) for that first read, which a busy machine can miss.
  using _longWindow = postponeTimers(50);
  const controller = new AbortController();
  const sandbox = await openSandbox({ onEvent: ({ type }) => type === 'log' && controller.abort() });
  const code = `export default (_, ctx) => new Promise(() => { ctx.log('up'); ctx.signal.onabort = () => ctx.log('fired') })`;
  const ended = await sandbox.exec(script(code), { signal: controller.signal });
  assert.deepEqual([codeOf(ended), ended.meta.logs.stderr], ['CANCELED', 'up\nfired\n']);
});

describe('Python', async () => {
  const sandbox = await openSandbox();
  const PRELUDE = `import asyncio, threading, time, urllib.request
def send(url, body=None):
    return urllib.request.urlopen(url, body).read()
`;
  const run = (code, options) => {
    const manifest = JSON.stringify({ name: 'a', form: 'function', entry: 'a.py' });
    return sandbox.exec(folder({ 'skill.yaml': manifest, 'a.py': PRELUDE + code }), options);
  };

  processTest('ctx.signal is set on a timeout and on cancellation, and the function can clean up', async () => {
    const code = `def run(input, ctx):
    send(input["url"] + "/started")
    ctx.signal.wait()
    ctx.log(ctx.signal.aborted, ctx.signal.reason)
    send(input["url"] + "/cleanup", b"b")
    time.sleep(1000)`;
    const [first, second] = [await startServer(), await startServer()];
    const late = await run(code, { ...first.options, limits: { timeout: '8s' } });
    const canceled = await execAndCancel((options) => run(code, options), second);
    assert.deepEqual(
      [late, canceled].map((ended) => [codeOf(ended), ended.meta.logs.stderr]),
      [
        ['TIMEOUT', 'True timeout\n'],
        ['CANCELED', 'True cancel\n'],
      ],
    );
    for (const server of [first, second]) assert.deepEqual(server.requests(), ['GET /started', 'POST /cleanup b']);
  });

  processTest('an optional second parameter that is not named ctx keeps its default', async () => {
    assert.equal((await run('def run(input, retries=3):\n    return retries')).data, 3);
    assert.equal((await run('def run(input, ctx=None):\n    return ctx.workdir')).data, '/scratch');
  });

  processTest(
    'threads and tasks finish and open files are flushed, but idle threads and tasks do not delay the call',
    async () => {
      const post = 'send, input["url"] + "/slow", b"b"';
      const functions = [
        `def run(input):\n    from concurrent.futures import ThreadPoolExecutor\n    ThreadPoolExecutor().submit(${post})`,
        'def run(input):\n    threading.Thread(target=lambda: send(input["url"] + "/slow", b"b")).start()',
        `async def run(input):\n    asyncio.create_task(asyncio.to_thread(${post}))`,
      ];
      for (const code of functions) {
        const [server, outDir] = [await startServer(), folder()];
        const rest =
          '\n    threading.Timer(1000, print).start()\n    global log\n    log = open("log", "w")\n    log.write("a")\n    return 1';
        const { data, meta } = await run(code + rest, { ...server.options, outDir });
        assert.deepEqual([data, meta.warnings, server.answered], [1, [], ['/slow']], code);
        assert.equal(readFileSync(join(outDir, 'log'), 'utf8'), 'a');
      }
      for (const code of [
        'def run(input):\n    threading.Thread(target=time.sleep, args=[1000]).start()\n    return 1',
        'async def run(input):\n    asyncio.create_task(asyncio.sleep(1000))\n    return 1',
      ]) {
        const { data, meta } = await run(code);
        assert.deepEqual([data, /still running/.test(meta.warnings.join())], [1, true], code);
      }
    },
  );
});

describe('a host function', () => {
  localTest('gets a bounded grace period after its signal fires', async () => {
    const { sandbox } = await hosting({});
    spy(sandbox, 'tidy', async (_, { signal, log }) => {
      await new Promise((resolve) => signal.addEventListener('abort', () => setTimeout(resolve, 20)));
      log('cleaned up');
    });
    spy(sandbox, 'stuck', (_, { signal }) => never(signal));
    const options = { limits: { timeout: '50ms' } };
    const tidy = await sandbox.exec('tidy', options);
    assert.deepEqual([codeOf(tidy), tidy.meta.logs.stderr], ['TIMEOUT', 'cleaned up\n']);
    assert.equal(codeOf(await sandbox.exec('stuck', options)), 'TIMEOUT');
  });

  localTest('waits for the nested calls that it did not await', async () => {
    const { sandbox } = await hosting({ echo: {} }, { policy: { calls: { allow: ['echo'] } } });
    spy(sandbox, 'outer', (_, { call }) => void call('echo', 1).then(() => call('echo', 2)));
    const { meta } = await sandbox.exec('outer');
    const children = await sandbox.executions.list({ parentId: meta.executionId });
    assert.deepEqual(
      children.map(({ state }) => state),
      ['succeeded', 'succeeded'],
    );
  });
});

fleetTest("ctx.signal fires on a fleet's worker", async (own) => {
  const server = await startServer();
  const skills = { waits: CLEANS_UP, late: { code: CLEANS_UP, limits: { timeout: '4s' } } };
  const fleet = await startFleet(own, skills, { policy: { network: { allow: [server.host] } } });
  const { input } = server.options;
  const late = await fleet.exec('late', { input });
  assert.deepEqual([codeOf(late), late.meta.logs.stderr], ['TIMEOUT', 'TimeoutError\n']);

  const ending = fleet.exec('waits', { input });
  await until(() => server.seen.length === 3);
  const token = fleet.tokens.admin;
  const [{ executionId }] = (await fleet.api('GET', '/v1/executions?state=running', { token })).json.executions;
  await fleet.api('DELETE', `/v1/executions/${executionId}`, { token });
  const canceled = await ending;
  assert.deepEqual([codeOf(canceled), canceled.meta.logs.stderr], ['CANCELED', 'AbortError\n']);
  assert.equal(server.requests().filter((request) => request === 'POST /cleanup').length, 2);
});
