/** Saving many small files, against `cp -r` of the same files to the same kind of folder. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSandbox, dataOf } from './product.js';
import { race } from './race.js';
import { figure, median, target } from './report.js';
import { skillFile } from './warm/contender.js';

const FILES = 2000;
const PLAN = { warmUps: 2, rounds: 11, pauseMs: 20 };
const LAYOUTS = { '20 folders': 20, 'one folder': 0 };

/** @returns {Promise<import('./report.js').Report>} */
export async function saving() {
  using root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  const sandbox = await createSandbox();
  const table = [
    ['Files in', 'Saved to', '`cp -r`, ms', 'Call that saves nothing, ms', 'Whole call, ms', 'Saving, ms'],
  ];
  const [notes, targets] = [/** @type {string[]} */ ([]), /** @type {import('./report.js').Target[]} */ ([])];
  let made = 0;
  const nameDir = () => join(root.path, String(made++));
  const createProject = () => {
    const dir = nameDir();
    mkdirSync(dir);
    writeFileSync(join(dir, 'README.md'), '');
    return dir;
  };

  for (const [layout, folders] of Object.entries(LAYOUTS)) {
    /** @type {(input: object, options: import('../src/index.ts').ExecOptions) => Promise<unknown>} */
    const exec = async (input, options) => {
      const call = { input: { ...input, files: FILES, folders }, ...options };
      const envelope = await sandbox.exec(skillFile('write-files.js'), call);
      const saved = envelope.meta.files.filter((file) => file.saved).length;
      if (!envelope.error && saved !== (Object.keys(options).length > 0 ? FILES : 0))
        throw new Error(`${saved} files were saved.`);
      return dataOf(envelope);
    };
    const [source, reused, reusedByCp] = [nameDir(), nameDir(), nameDir()];
    await exec({ a: -1, b: 0 }, { outDir: source });
    if (readdirSync(source, { recursive: true }).length !== FILES + folders) throw new Error('Files are missing.');

    /** @type {(name: string, getDir: () => string, add: (input: import('./race.js').Input, dir: string) => Promise<unknown>) => import('./race.js').Contender} */
    const contender = (name, getDir, add) => ({
      name,
      start() {
        let dir = '';
        const prepare = () => {
          dir = getDir();
          // Otherwise one contender's flush would wait for what another has written.
          execFileSync('sync', ['-f', root.path]);
        };
        return { prepare, add: (input) => add(input, dir) };
      },
    });
    /** @type {(input: import('./race.js').Input, dir: string) => Promise<unknown>} */
    const copy = async ({ a, b }, dir) => {
      execFileSync('cp', ['-r', `${source}/.`, dir]);
      return { sum: a + b };
    };
    const results = await race(
      [
        contender('no saving', nameDir, (input) => exec(input, {})),
        contender('cp -r', nameDir, copy),
        contender('cp -r again', () => reusedByCp, copy),
        contender('a new folder', nameDir, (input, outDir) => exec(input, { outDir })),
        contender('a workspace', createProject, (input, workspace) => exec(input, { workspace })),
        contender(
          'its earlier output',
          () => reused,
          (input, outDir) => exec(input, { outDir }),
        ),
      ],
      PLAN,
    );
    const [unsaved, cp, cpAgain, ...calls] = results;
    notes.push(...results.flatMap(({ name, failure }) => (failure ? `${name} could not run: ${failure}` : [])));
    for (const call of calls) {
      const [copying, savingMs] = [median(call === calls.at(-1) ? cpAgain : cp), median(call) - median(unsaved)];
      table.push([layout, call.name, ...[copying, median(unsaved), median(call), savingMs].map(figure)]);
      targets.push(target(`${layout}, to ${call.name}, saving / cp -r`, savingMs / copying, 'at most', 3));
    }
  }
  await sandbox.close();
  return { title: `Saving ${FILES} small files`, table, notes, targets };
}
