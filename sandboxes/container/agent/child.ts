/** The skill's process, and its streams. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { pipeline } from 'node:stream';
import type { Job } from '../../../src/backends/container/protocol.ts';
import { open, settled } from './host.ts';

/** Both ends of one of the pipes that `start-agent.sh` left open. */
function takePipe(descriptor: number): { read: number; write: number } {
  const path = `/proc/self/fd/${descriptor}`;
  const ends = { read: openSync(path, 'r'), write: openSync(path, 'w') };
  closeSync(descriptor);
  return ends;
}

const [stdin, stdout, stderr, report, input] = [takePipe(3), takePipe(4), takePipe(5), takePipe(6), takePipe(7)];
const trace = takePipe(8);

export interface Child {
  /** As a shell would give it. */
  exitCode: Promise<number>;
  /** The host has all of the output. */
  drained: Promise<unknown>;
  kill(signal: NodeJS.Signals): void;
}

/** Resolves once the process has started. */
async function launch(
  { argv: [program = '', ...args], env }: Job,
  stdio: (number | 'ignore')[],
): Promise<ChildProcess> {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio, detached: true });
  await once(child, 'spawn');
  try {
    // When memory runs out the kernel is to choose the skill, and leave the agent to tell of it.
    writeFileSync(`/proc/${child.pid}/oom_score_adj`, '1000');
  } catch {}
  return child;
}

export function startChild(job: Job): Child {
  const own = [stdin.read, stdout.write, stderr.write, report.write, input.read, trace.write];
  const isGiven = [true, true, true, job.hasRunner, job.hasRunner, job.isWatched];
  const stdio = own.map((descriptor, index) => (isGiven[index] ? descriptor : 'ignore'));
  const launched = launch(job, stdio);
  const kill = (signal: NodeJS.Signals) => void launched.then((child) => child.kill(signal)).catch(() => {});
  const exitCode = launched.then(
    async (child) => {
      for (const descriptor of own) closeSync(descriptor);
      const [code, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
      return code ?? 128 + constants.signals[signal];
    },
    ({ code }: NodeJS.ErrnoException) => {
      writeSync(
        stderr.write,
        `sandbox: ${job.argv[0]}: ${code === 'ENOENT' ? 'command not found' : `cannot start (${code})`}\n`,
      );
      for (const descriptor of own) closeSync(descriptor);
      return code === 'ENOENT' ? 127 : 126;
    },
  );

  const feed = (op: 'stdin' | 'input', fd: number) =>
    pipeline(open({ op }).end(), new Socket({ fd, readable: false }), () => {});
  const pass = (op: 'stdout' | 'stderr' | 'report' | 'trace', fd: number) =>
    settled(new Socket({ fd, writable: false }).pipe(open({ op })));
  feed('stdin', stdin.write);
  if (job.hasRunner) feed('input', input.write);
  const outputs = [
    pass('stdout', stdout.read),
    pass('stderr', stderr.read),
    job.hasRunner && pass('report', report.read),
    job.isWatched && pass('trace', trace.read),
  ];
  return { exitCode, kill, drained: Promise.all(outputs) };
}
