/**
 * Defines and runs fuzz targets. By default each gets the same few cases every time. With `FUZZ_SECONDS=N` it gets new
 * cases for that long, starting from `FUZZ_SEED`.
 */
import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import * as fc from 'fast-check';
import { SandboxError } from '../../src/errors.ts';
import { mutated, pumped } from './generators.js';

const { FUZZ_SECONDS, FUZZ_SEED = '20240607', FUZZ_TALLY } = process.env;
/** Each case of a channel target is a whole call, so those targets run this many times as long. */
const CHANNEL_TIME_FACTOR = 5;
const MAX_SHRINKING_MS = 20_000;
/** A generator whose cases are nearly all refused tests only the first check. */
const MIN_ACCEPTED_SHARE = 0.1;
/** The CPU time allowed for a 64 kB text. An algorithm that is quadratic in the length takes longer. */
const SLOW_MS = 1000;

const SHARED = [Object.prototype, Array.prototype, Function.prototype, String.prototype, Object];
const sharedKeys = () => SHARED.map((object) => Reflect.ownKeys(object).length).join();

/** `check` fails by throwing. It returns something truthy for a case that was accepted, and so got past the refusals. */
async function runTarget(share, target, cases, arbitrary, check) {
  const [startedAt, keys] = [performance.now(), sharedKeys()];
  const tally = { target, cases: 0, accepted: 0, seconds: 0, passed: false };
  let deadline = FUZZ_SECONDS ? startedAt + 1000 * share * FUZZ_SECONDS : Number.POSITIVE_INFINITY;
  let hasFailed = false;
  const property = fc.asyncProperty(arbitrary, async (value) => {
    if (performance.now() > deadline) return;
    tally.cases++;
    try {
      if (await check(value)) tally.accepted++;
      assert.equal(sharedKeys(), keys, 'a prototype has changed');
    } catch (error) {
      if (!hasFailed) deadline = performance.now() + MAX_SHRINKING_MS;
      hasFailed = true;
      throw error;
    }
  });
  try {
    let seed = Number(FUZZ_SEED);
    do await fc.assert(property, { seed: seed++, numRuns: cases, plugins: [fc.unbiased()] });
    while (FUZZ_SECONDS && performance.now() < deadline);
    const isShallow = tally.cases >= cases && tally.accepted < MIN_ACCEPTED_SHARE * tally.cases;
    assert.ok(!isShallow, `only ${tally.accepted} of ${tally.cases} cases were accepted`);
    tally.passed = true;
  } finally {
    tally.seconds = Math.round((performance.now() - startedAt) / 100) / 10;
    if (FUZZ_TALLY) appendFileSync(FUZZ_TALLY, `${JSON.stringify(tally)}\n`);
  }
}

export const fuzz = (target, behaviour, ...rest) =>
  test(`${target}: ${behaviour}`, () => runTarget(1, target, ...rest));

/** Runs a channel target from inside a test, which may first need to start an engine or a server. */
export const fuzzChannel = (...all) => runTarget(CHANNEL_TIME_FACTOR, ...all);

/**
 * Defines a target for a synchronous text parser. A long run also gives it long, repetitive texts and measures its CPU
 * time.
 */
export function fuzzText(target, behaviour, cases, { samples, tokens, structured }, check) {
  const texts = mutated(samples, tokens);
  fuzz(target, behaviour, cases, structured ? fc.oneof(texts, structured) : texts, check);
  if (!FUZZ_SECONDS) return;
  const long = fc.noShrink(pumped(texts, tokens));
  fuzz(`${target}, long texts`, 'none takes long', 20, long, ({ before, unit, after }) => {
    const text = before + unit.repeat(65_536 / unit.length) + after;
    const start = process.threadCpuUsage();
    // Only this can stop a regular expression that would never end.
    runInNewContext('work()', { work: () => check(text) }, { timeout: 30 * SLOW_MS });
    const ms = process.threadCpuUsage(start).user / 1000;
    assert.ok(ms < SLOW_MS, `it took ${ms} ms`);
    return true;
  });
}

function requireRefusal(error, codes) {
  if (!(error instanceof SandboxError && codes.includes(error.code) && error.message && error.hint)) throw error;
}

/**
 * Returns the result of `read`, or undefined if it throws a `SandboxError` with one of `codes`. Other exceptions
 * propagate.
 */
export function unlessRefused(codes, read) {
  try {
    const value = read();
    return value instanceof Promise ? value.catch((error) => requireRefusal(error, codes)) : value;
  } catch (error) {
    return requireRefusal(error, codes);
  }
}
