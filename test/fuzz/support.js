/**
 * Runs a fuzz target. Left alone, each gets the same few cases every time. `FUZZ_SCALE=N` gives it N times as many, from
 * a random seed or from `FUZZ_SEED`.
 */
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import * as fc from 'fast-check';
import { SandboxError } from '../../src/errors.ts';
import { mutated, pumped } from './generators.js';

const { FUZZ_SCALE, FUZZ_SEED, FUZZ_TALLY } = process.env;
const scale = Number(FUZZ_SCALE ?? 1);
const seed = Number(FUZZ_SEED ?? (FUZZ_SCALE ? randomInt(2 ** 31) : 20_240_607));
/** Bounds a target of a long run on a slow machine. A short run is never cut, so that it is the same everywhere. */
const MOST_MS_PER_SCALE = 6000;
const MOST_SHRINKING_MS = 20_000;
/** A generator whose cases are nearly all refused tests only the first check. */
const LEAST_ACCEPTED = 0.1;
/** Of processor time, for a text of 64 kB. Work that grows with the square of its length takes longer. */
const SLOW_MS = 1000;

const SHARED = [Object.prototype, Array.prototype, Function.prototype, String.prototype, Object];
const sharedKeys = () => SHARED.map((object) => Reflect.ownKeys(object).length).join();

/** `check` fails by throwing. It returns something truthy for a case that was accepted, and so got past the refusals. */
export async function runTarget(target, cases, arbitrary, check) {
  const [startedAt, keys] = [performance.now(), sharedKeys()];
  const tally = { target, cases: 0, accepted: 0, seconds: 0, passed: false };
  let deadline = FUZZ_SCALE ? startedAt + scale * MOST_MS_PER_SCALE : Number.POSITIVE_INFINITY;
  let hasFailed = false;
  const property = fc.asyncProperty(arbitrary, async (value) => {
    if (performance.now() > deadline) return;
    tally.cases++;
    try {
      if (await check(value)) tally.accepted++;
      assert.equal(sharedKeys(), keys, 'a prototype has changed');
    } catch (error) {
      if (!hasFailed) deadline = performance.now() + MOST_SHRINKING_MS;
      hasFailed = true;
      throw error;
    }
  });
  try {
    await fc.assert(property, { seed, numRuns: Math.ceil(cases * scale), plugins: [fc.unbiased()] });
    assert.ok(tally.accepted >= LEAST_ACCEPTED * tally.cases, `${tally.accepted} of ${tally.cases} were accepted`);
    tally.passed = true;
  } finally {
    tally.seconds = Math.round((performance.now() - startedAt) / 100) / 10;
    if (FUZZ_TALLY) appendFileSync(FUZZ_TALLY, `${JSON.stringify(tally)}\n`);
  }
}

export const fuzz = (target, behaviour, ...rest) => test(`${target}: ${behaviour}`, () => runTarget(target, ...rest));

/** For a synchronous reader of text. A long run also gives it long, repetitive texts, and measures its work. */
export function fuzzText(target, behaviour, cases, { samples, tokens, structured }, check) {
  const texts = mutated(samples, tokens);
  fuzz(target, behaviour, cases, structured ? fc.oneof(texts, structured) : texts, check);
  if (!FUZZ_SCALE) return;
  const long = fc.noShrink(pumped(texts, tokens));
  fuzz(`${target}, long texts`, 'none takes long', Math.min(cases / 20, 20), long, ({ before, unit, after }) => {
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

/** What `read` gives, or undefined if it refuses with one of `codes`. Any other exception goes through. */
export function unlessRefused(codes, read) {
  try {
    const value = read();
    return value instanceof Promise ? value.catch((error) => requireRefusal(error, codes)) : value;
  } catch (error) {
    return requireRefusal(error, codes);
  }
}
