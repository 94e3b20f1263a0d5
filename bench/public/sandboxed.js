/** Runs a skill's command through the real CLI, as a user with no Docker and no policy of their own would. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SANDBOX } from '../product.js';
import { normalise, readContent, SKILL_DIR } from './result.js';
import { startOnHost } from './server.js';
import { filesIn } from './skills.js';

export const WITHOUT_DOCKER = { ...process.env, DOCKER_HOST: 'unix:///no-engine/docker.sock' };
export const STANDARD = ['--policy', 'standard', '--approve', 'install'];

/**
 * @param {import('./trials.js').Trial} trial
 * @param {string[]} policyFlags
 * @returns {Promise<import('./result.js').Result>}
 */
export async function runSandboxed({ skill, testCase, command, inputs, env, server }, policyFlags) {
  using scratch = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  using _listening = server && (await startOnHost(server, join(scratch.path, 'server')));
  const out = join(scratch.path, 'out');
  const args = [
    ...[SANDBOX, 'exec', skill.folder, ...policyFlags],
    ...['--raw', '--out', out, '--command', command.text],
    ...(readdirSync(inputs).length > 0 ? ['--file', '.'] : []),
    ...Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ...(server ? ['--allow-host', `127.0.0.1:${server.port}`] : []),
  ];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: inputs,
    env: WITHOUT_DOCKER,
    input: testCase.stdin,
    encoding: 'utf8',
    timeout: 900_000,
  });
  mkdirSync(out, { recursive: true });
  const files = new Map(filesIn(out).map((file) => [file, readContent(join(out, file))]));
  return normalise({ exit: status, stdout, stderr, files }, SKILL_DIR, testCase.varies);
}
