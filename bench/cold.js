/** One trivial program, as a whole command. */
import { copyFileSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commandsIn } from './command.js';
import { PINNED, peerFile, sandlockAround } from './peers.js';
import { dataOf, SANDBOX } from './product.js';
import { race } from './race.js';
import { figure, median, target, timings } from './report.js';

const PLAN = { warmUps: 3, rounds: 30, pauseMs: 20 };
const NODE = process.execPath;
const SRT = peerFile('@anthropic-ai/sandbox-runtime/dist/cli.js');

/** @returns {Promise<import('./report.js').Report>} */
export async function cold() {
  using home = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  copyFileSync(join(import.meta.dirname, 'skills/add-program.js'), join(home.path, 'skill.js'));
  // A new home has none of the user's settings: srt then allows no host, and every cache is filled by the warm-ups.
  const env = { PATH: process.env.PATH, HOME: home.path, DENO_NO_UPDATE_CHECK: '1' };
  const command = commandsIn({ cwd: home.path, env });

  const results = await race(
    [
      command('node skill.js, with no sandbox', [NODE, 'skill.js']),
      command('sandbox exec', [NODE, SANDBOX, 'exec', 'skill.js', '--'], (stdout) => dataOf(JSON.parse(stdout))),
      // The binary itself: the package's own command would start a Node first.
      command(`deno run ${PINNED.deno}`, [peerFile('deno/deno'), 'run', '--no-remote', '--no-npm', 'skill.js']),
      command(`srt ${PINNED['@anthropic-ai/sandbox-runtime']} around node`, [NODE, SRT, NODE, 'skill.js']),
      sandlockAround(command, [NODE, 'skill.js']),
    ],
    PLAN,
  );
  const [node, ours, , srt, sandlock] = results;
  const { table, notes } = timings(results);
  return {
    title: `A cold command (${PLAN.rounds} each)`,
    table,
    notes: [...notes, `sandbox exec / sandlock: ${figure(median(ours) / median(sandlock))}`],
    targets: [
      target('sandbox exec / node', median(ours) / median(node), 'at most', 2),
      target('sandbox exec / srt', median(ours) / median(srt), 'below', 0.5),
    ],
  };
}
