/** What the benchmark knows about each public skill: its record in a case file, and the input files made from that. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
// The benchmark's peers install zod 3 under bench/. This path gives the API of version 4 in both.
import { z } from 'zod/v4';
import { installPackages } from './packages.js';

const texts = z.record(z.string(), z.string()).default({});
const names = z.array(z.string()).default([]);
const files = z.record(z.string(), z.json()).default({});

/** docs/public-skills.md describes the keys. */
const Case = z.strictObject({
  name: z.string(),
  from: z.string().optional(),
  digest: z.string(),
  needs: z.enum(['a desktop', 'a GPU', 'an account']).optional(),
  noOracle: z.string().optional(),
  command: z.int().min(1).default(1),
  fill: texts,
  files,
  samples: names,
  setup: z.string().default(''),
  stdin: z.string().default(''),
  env: texts,
  serve: files,
  server: z.string().optional(),
  pip: names,
  npm: names,
  exit: z.int().default(0),
  varies: names,
});
/** @typedef {z.infer<typeof Case>} Case */

const SAMPLE_PACKAGES = ['openpyxl', 'pillow', 'python-docx', 'python-pptx', 'reportlab'];

/** @param {string} file */
export function readCases(file) {
  const { cases } = z.object({ cases: z.array(Case) }).parse(parse(readFileSync(file, 'utf8'), { merge: true }));
  return new Map(cases.map((one) => [one.digest, one]));
}

/**
 * @param {string} folder
 * @param {Case['files']} contents A value that is not text is written as JSON.
 */
export function writeFiles(folder, contents) {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  }
}

/**
 * @param {string} folder
 * @param {Case} testCase
 */
export function writeInputs(folder, { files, samples, setup }) {
  writeFiles(folder, files);
  if (samples.length > 0) {
    const python = join(installPackages({ pip: SAMPLE_PACKAGES, npm: [] }), 'venv/bin/python');
    execFileSync(python, [join(import.meta.dirname, 'samples.py'), ...samples], { cwd: folder });
  }
  execFileSync('bash', ['-ec', setup], { cwd: folder, stdio: 'pipe' });
}
