/** Starts the skill's process, and connects its streams to the host. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { type Duplex, pipeline } from 'node:stream';
import type { AgentJob } from '../../../src/backends/process/protocol.ts';
import { addPackageManagers } from '../managers/environment.ts';
import { openRequest, waitForClose } from './host.ts';

const BATCH_MS = 2;
/** Neither a short output nor one that comes in large pieces is delayed. */
const [UNBATCHED_PIECES, MAX_BATCHED_BYTES] = [20, 4096];

/** Opens both ends of a pipe that `start-agent.sh` created. */
function reopenPipe(descriptor: number): { read: number; write: number } {
  const path = `/proc/self/fd/${descriptor}`;
  const ends = { read: openSync(path, 'r'), write: openSync(path, 'w') };
  closeSync(descriptor);
  return ends;
}

const [stdin, stdout, stderr] = [reopenPipe(3), reopenPipe(4), reopenPipe(5)];
const [report, input, trace] = [reopenPipe(6), reopenPipe(7), reopenPipe(8)];

export interface Child {
  /** As a shell reports it: 128 plus the signal's number if the process was killed. */
  exitCode: Promise<number>;
  /** Resolves once the host has received all of the output. */
  drained: Promise<unknown>;
  kill(signal: NodeJS.Signals): void;
}

/** Resolves once the process has started. */
async function launch(
  { argv: [program = '', ...args], env, workspace }: AgentJob,
  stdio: (number | 'ignore')[],
): Promise<ChildProcess> {
  const child = spawn(program, args, {
    env: addPackageManagers({ ...process.env, ...env }),
    cwd: workspace?.cwd,
    stdio,
    detached: true,
  });
  await once(child, 'spawn');
  try {
    // If memory runs out, the kernel should kill the skill, so that the agent survives to report it.
    writeFileSync(`/proc/${child.pid}/oom_score_adj`, '1000');
  } catch {}
  return child;
}

/** Signals the whole process group, as a terminal does, so that a script's own children stop with it. */
function forwardSignals({ pid }: ChildProcess): void {
  createInterface({ input: openRequest({ op: 'signals' }).end() })
    .on('error', () => {})
    .on('line', (name) => {
      try {
        process.kill(-Number(pid), name);
      } catch {
        // The group has already ended.
      }
    });
}

/** A script that prints line by line would otherwise wake the host for each line. */
function pipeInBatches(output: Socket, stream: Duplex): Duplex {
  let count = 0;
  output.on('data', ({ length }) => {
    if (++count <= UNBATCHED_PIECES || length > MAX_BATCHED_BYTES || stream.writableCorked) return;
    stream.cork();
    setTimeout(() => stream.uncork(), BATCH_MS);
  });
  return output.pipe(stream);
}

export function startChild(job: AgentJob): Child {
  const childEnds = [stdin.read, stdout.write, stderr.write, report.write, input.read, trace.write];
  const isPassed = [true, true, true, job.hasRunner, job.hasRunner, job.isTraced];
  const stdio = childEnds.map((descriptor, index) => (isPassed[index] ? descriptor : 'ignore'));
  const launched = launch(job, stdio);
  const kill = (signal: NodeJS.Signals) => void launched.then((child) => child.kill(signal)).catch(() => {});
  const exitCode = launched.then(
    async (child) => {
      for (const descriptor of childEnds) closeSync(descriptor);
      const [code, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
      return code ?? 128 + constants.signals[signal];
    },
    ({ code }: NodeJS.ErrnoException) => {
      writeSync(
        stderr.write,
        `sandbox: ${job.argv[0]}: ${code === 'ENOENT' ? 'command not found' : `cannot start (${code})`}\n`,
      );
      for (const descriptor of childEnds) closeSync(descriptor);
      return code === 'ENOENT' ? 127 : 126;
    },
  );

  const pipeFromHost = (op: 'stdin' | 'input', fd: number) =>
    pipeline(openRequest({ op }).end(), new Socket({ fd, readable: false }), () => {});
  const pipeToHost = (op: 'stdout' | 'stderr' | 'report' | 'trace', fd: number) =>
    waitForClose(pipeInBatches(new Socket({ fd, writable: false }), openRequest({ op })));
  pipeFromHost('stdin', stdin.write);
  if (job.hasRunner) pipeFromHost('input', input.write);
  if (job.hasSignals) launched.then(forwardSignals, () => {});
  const outputs = [
    pipeToHost('stdout', stdout.read),
    pipeToHost('stderr', stderr.read),
    job.hasRunner && pipeToHost('report', report.read),
    job.isTraced && pipeToHost('trace', trace.read),
  ];
  return { exitCode, kill, drained: Promise.all(outputs) };
}
