/** Whether a host that stays up holds on to anything. It runs in a process of its own, which no peer has touched. */
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { target } from './report.js';

const PLAN = { warmUps: 2000, calls: 10_000, every: 2000 };

/** @param {number} bytes */
const megabytes = (bytes) => (bytes / 2 ** 20).toFixed(1);

/** @returns {Promise<import('./report.js').Report>} */
export async function soak() {
  const args = ['--expose-gc', join(import.meta.dirname, 'soak/host.js'), JSON.stringify(PLAN)];
  const host = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  /** @type {(import('./soak/resources.js').ResourceUsage & { calls: number })[]} */
  const samples = await Array.fromAsync(createInterface(host.stdout), (line) => JSON.parse(line));

  const last = samples.find(({ calls }) => calls === PLAN.calls);
  /** @param {keyof import('./soak/resources.js').ResourceUsage} key */
  const growth = (key) => Number(last?.[key]) / Number(samples[0]?.[key]);
  return {
    title: `${PLAN.calls} calls (after ${PLAN.warmUps} to warm up)`,
    table: [
      ['Calls', 'Host heap, MB', 'Host resident, MB', 'Host descriptors', 'Workers resident, MB'],
      ...samples.map(({ calls, heap, resident, descriptors, workers }) => [
        `${calls}`,
        megabytes(heap),
        megabytes(resident),
        `${descriptors}`,
        megabytes(workers),
      ]),
    ],
    notes: last ? [] : ['The host failed before its last call.'],
    targets: [
      target('Heap, last / first', growth('heap'), 'at most', 1.1),
      target('Resident memory, last / first', growth('resident'), 'at most', 1.1),
      target('Descriptors, last / first', growth('descriptors'), 'at most', 1),
    ],
  };
}
