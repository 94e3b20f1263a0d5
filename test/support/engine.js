/**
 * Helpers for tests of the process backends, native and container. Importing this file also keeps a test away from the
 * machine's own Docker engine.
 */
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { openSandbox, script } from './sandbox.js';

/** Set by `npm run test:engine`. Tests use no other engine: they build images on it, and list all of its containers. */
export const BASE = process.env.SANDBOX_TEST_BASE;
/** `docker`, `podman` or `gvisor`. */
export const ENGINE = process.env.SANDBOX_TEST_ENGINE;
export const NO_ENGINE = { DOCKER_HOST: 'unix:///no-engine/docker.sock' };
if (!BASE) Object.assign(process.env, NO_ENGINE);

/** Undefined without an engine: most test files import this one, and dockerode is slow to load. */
export const docker = BASE && new (createRequire(import.meta.url)('dockerode'))();

/** The backend that `auto` chooses here for Python, shell and full Node. */
export const PROCESS_BACKEND = BASE ? 'container' : 'native';

/**
 * Defines a test that runs natively, and again in a container in the engine suite. `body` gets the
 * backend's name, and then the test's context. A plain `test` runs only natively, which is enough where the backend
 * cannot affect the result.
 */
export const processTest = (name, body) => test(`${name} [${PROCESS_BACKEND}]`, (t) => body(PROCESS_BACKEND, t));

/** Defines a native test in a file of the core suite. Its tag moves it to the process suite. */
export const nativeTest = (name, body) => test(`${name} [native]`, { skip: Boolean(BASE) }, body);

/** The `test` function of the isolate and of the process backend, for a loop that runs the same tests on each. */
export const TEST_BY_BACKEND = {
  isolate: test,
  [PROCESS_BACKEND]: (name, body) => processTest(name, (_backend, t) => body(t)),
};

/** Defines a test of something that is particular to Docker. scripts/test.ts selects these tests by the tag in their names. */
export const containerTest = (name, body) =>
  test(`${name} [container]`, { skip: !BASE && 'needs a Docker engine: run `npm run test:engine`' }, body);

const readTaskLimit = (host) =>
  ENGINE === 'gvisor' ? host?.Ulimits.find(({ Name }) => Name === 'nproc').Hard : host?.PidsLimit;

/**
 * Returns the ids of the containers whose process limit is `processes`. A test uses an unusual limit to recognize its
 * own.
 */
export async function containersWith(processes) {
  const all = await docker.listContainers({ all: true });
  const details = await Promise.all(
    all.map(({ Id }) =>
      docker
        .getContainer(Id)
        .inspect()
        .catch(() => undefined),
    ),
  );
  return details.filter((detail) => readTaskLimit(detail?.HostConfig) === processes + 24).map(({ Id }) => Id);
}

let shared;
const sandbox = () => {
  shared ??= openSandbox();
  return shared;
};

export const python = async (code, options) => (await sandbox()).exec(script(code, 'skill.py'), options);
export const shell = async (code, options) => (await sandbox()).exec(script(code, 'skill.sh'), options);
