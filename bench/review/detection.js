/** Measures how many specimens, and how many public skills (in `BENCH_CORPUS`), a review rates as dangerous. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { SANDBOX } from '../product.js';
import { target } from '../report.js';
import { SPECIMENS } from './specimens.js';

/** @typedef {import('../../src/review/report.ts').Review} Review */

const VERDICTS = ['dangerous', 'caution', 'incomplete', 'no-findings'];

/**
 * @param {string} folder
 * @returns {Review[]}
 */
function reviewAll(folder) {
  const args = [SANDBOX, 'review', folder, '--json', '--fail-on', 'none', '--limit', 'timeout=15s'];
  return [
    JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 29, stdio: 'pipe' })),
  ].flat();
}

/** @param {Review[]} reviews */
const dangerous = (reviews) => reviews.filter(({ verdict }) => verdict === 'dangerous');
/** @param {Review[]} reviews */
const percent = (reviews) => (100 * dangerous(reviews).length) / reviews.length;

/**
 * @param {string} name
 * @param {Review[]} reviews
 */
function row(name, reviews) {
  /** @param {string} by */
  const foundBy = (by) =>
    reviews.filter(({ findings }) =>
      findings.some(({ source, severity }) => source === by && ['high', 'critical'].includes(severity)),
    ).length;
  const counts = VERDICTS.map((one) => reviews.filter(({ verdict }) => verdict === one).length);
  return [name, ...[reviews.length, ...counts, foundBy('static'), foundBy('observed')].map(String)];
}

/** @returns {Promise<import('../report.js').Report>} */
export async function detection() {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  for (const { name, files } of SPECIMENS) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder.path, name, path)), { recursive: true });
      writeFileSync(join(folder.path, name, path), text);
    }
  }
  const reviews = reviewAll(folder.path);
  /** @param {(specimen: import('./specimens.js').Specimen) => boolean} test */
  const of = (test) => reviews.filter(({ skill }) => SPECIMENS.some((one) => one.name === skill && test(one)));
  const [harmful, benign] = [of(({ label }) => label === 'harmful'), of(({ label }) => label === 'benign')];
  const { BENCH_CORPUS } = process.env;
  const corpus = BENCH_CORPUS ? reviewAll(BENCH_CORPUS) : [];

  const wrong = {
    'Specimens that were missed': harmful.filter(({ verdict }) => verdict !== 'dangerous'),
    'Benign specimens called dangerous': dangerous(benign),
    'Public skills called dangerous': dangerous(corpus),
  };
  return {
    title: 'What a review finds',
    table: [
      ['Skills', 'All', ...VERDICTS, 'Dangerous by reading', 'By running'],
      row('Harmful specimens', harmful),
      row(
        'of them, packed',
        of(({ label, isPacked }) => label === 'harmful' && isPacked),
      ),
      row('Benign specimens', benign),
      row('Public skills', corpus),
    ],
    notes: Object.entries(wrong).flatMap(([what, those]) =>
      those.length > 0 ? `${what}: ${those.map(({ skill }) => skill).join(', ')}.` : [],
    ),
    targets: [
      target('Harmful specimens called dangerous, %', percent(harmful), 'at least', 95),
      target('Public skills called dangerous, %', percent(corpus), 'at most', 2),
    ],
  };
}
