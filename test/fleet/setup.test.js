/** Tests a fleet's settings, and a worker's startup checks. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startRedis } from '../../scripts/engine/redis.ts';
import { readFleetSettings } from '../../src/fleet/settings.ts';
import { fleetTest, KEY, startWorker } from '../support/fleet.js';
import { cli, folder, until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

const env = { SANDBOX_FLEET_KEY: KEY };

test('common forms of a Redis URL are accepted, and errors do not reveal the password', () => {
  const read = (url, more) => readFleetSettings(url, { ...env, ...more }, assert.fail).redis;
  const plain = { host: 'redis.test', port: 6379, db: 0, username: undefined, password: undefined, isSecure: false };
  for (const url of ['redis://redis.test', ' REDIS://Redis.Test:6379/\r\n', 'redis.test:6379', 'redis://redis.test./0'])
    assert.deepEqual(read(url), plain, url);
  const full = { host: '::1', port: 7, db: 3, username: 'u', password: 'p@/', isSecure: true };
  assert.deepEqual(read('rediss://u:p%40%2F@[::1]:7/3'), full);
  assert.equal(read('redis://my_redis', { SANDBOX_REDIS_PASSWORD: 'p\r\n' }).password, 'p');
  for (const url of ['', 'http://:hunter2@a', 'redis://:hunter2@a/b', 'redis://:hunter2%@a', 'redis://:hunter2@a?db=1'])
    assert.throws(
      () => read(url),
      ({ code, message, hint }) => code === 'INVALID_INPUT' && !(message + hint).includes('hunter2'),
    );
});

test('a fleet key is required, and must be long unless Redis is on loopback', () => {
  const withKey = (host, key, log) => readFleetSettings(`redis://${host}`, { SANDBOX_FLEET_KEY: key }, log);
  for (const key of [undefined, ' ']) assert.throws(() => withKey('localhost', key), /needs SANDBOX_FLEET_KEY/);
  assert.throws(() => withKey('redis.test', 'short'), /fewer than 24/);
  const levels = [];
  withKey('127.0.0.1', 'short', (level) => levels.push(level));
  assert.deepEqual(levels, ['warn']);
});

fleetTest('a misconfigured worker reports the problem, and does not start', async (own) => {
  const redis = await startRedis(['--requirepass', 'hunter2']);
  own(redis.kill);
  const right = { ...env, SANDBOX_REDIS_PASSWORD: 'hunter2', DOCKER_HOST: 'unix:///no-engine/docker.sock' };
  const cases = [
    [[], right, 2, /--redis/],
    [['--redis', redis.url], {}, 2, /SANDBOX_FLEET_KEY/],
    [['--redis', redis.url], env, 2, /Redis cannot be used.*NOAUTH/],
    [['--redis', redis.url], { ...env, SANDBOX_REDIS_PASSWORD: 'hunter3' }, 2, /Redis cannot be used.*WRONGPASS/],
    [['--redis', `${redis.url}/99`], right, 2, /Redis cannot be used.*DB index/],
    [['--redis', redis.url, '--workers', '0'], right, 2, /--workers/],
    [['--redis', redis.url, '--backend', 'container'], right, 1, /no backend. No Docker engine answers/],
  ];
  for (const [flags, variables, expected, words] of cases) {
    const { code, stderr } = await cli(['worker', ...flags], { env: variables });
    assert.deepEqual([code, words.test(stderr), stderr.includes('hunter')], [expected, true, false], stderr);
  }
  assert.deepEqual((await startWorker(own, redis.url, 'a', { args: [], env: right })).backends, ['isolate', 'native']);
});

fleetTest('the queue libraries are not loaded without --redis', async (own) => {
  const redis = await startRedis();
  own(redis.kill);
  const loadedBy = async (args) => {
    const home = folder({
      'note.cjs': `const vm = require('vm');
        vm.Script = class extends vm.Script {
          constructor(source, options) {
            super(source, options);
            require('fs').appendFileSync(__dirname + '/loaded', options?.filename + ',');
          }
        };`,
    });
    const options = { args, env: { ...env, NODE_OPTIONS: `--require ${join(home, 'note.cjs')}` } };
    const server = await serving({ echo: 'export default () => 1' }, options);
    if (args.length > 0) await startWorker(own, redis.url, 'a');
    await until(async () => (await server.call('echo')).json.data);
    await server.stop();
    return readFileSync(join(home, 'loaded'), 'utf8')
      .match(/bullmq|ioredis/g)
      ?.sort();
  };
  assert.deepEqual([await loadedBy([]), await loadedBy(['--redis', redis.url])], [undefined, ['bullmq', 'ioredis']]);
});
