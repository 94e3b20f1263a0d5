/** The server's side of one run on one worker. What the worker's broker sees is repeated on the call's own. */
import { addAbortListener } from 'node:events';
import { forget, receiveRemoval } from '../../broker/files/lending.ts';
import { causeOf, type SandboxError } from '../../errors.ts';
import { toErrorResult } from '../../runtime/execution.ts';
import { isWorkerLost } from '../../runtime/middleware/failures.ts';
import type { Outcome } from '../../runtime/runner.ts';
import { FileReceiver } from '../files.ts';
import type { Link } from '../link.ts';
import { lostWorker } from '../lost.ts';
import { type Answer, type FromServer, type FromWorker, fromWorker, toError, toFailure } from '../messages.ts';
import { handOverFailed, notDelivered } from './errors.ts';
import { type HandOver, handOver } from './hand-over.ts';

type Ending = Extract<FromWorker, { type: 'ended' | 'failed' }>;
/** It is certain that nothing of the skill has run, and another worker may do better. */
export type Declined = { declined: SandboxError; isUnable?: boolean };

async function answer({ assignment }: HandOver, id: number, name: string, json: Buffer): Promise<Answer> {
  try {
    const envelope = await assignment.broker.calls.start(name, json);
    // The callee's logs and files are none of the worker's business.
    const meta = {
      ...envelope.meta,
      logs: { stdout: '', stderr: '' },
      files: [],
      changes: null,
      denials: [],
      warnings: [],
    };
    return { type: 'answer', id, envelope: { ...envelope, meta } };
  } catch (error) {
    return { type: 'answer', id, error: toFailure(toErrorResult(error).error) };
  }
}

/** Undefined if the link ends first. */
async function follow(link: Link, what: HandOver, onReady: () => Promise<void>): Promise<Ending | undefined> {
  const { broker } = what.assignment;
  const { journal, files } = broker;
  let receiver: FileReceiver | undefined;
  for await (const [header, body] of link.messages) {
    const { data: message } = fromWorker.safeParse(header);
    switch (message?.type) {
      case 'ready':
        await onReady();
        break;
      case 'event':
        if (message.event.type === 'denial') journal.deny(message.event);
        else journal.emit(message.event);
        break;
      case 'output':
        broker[message.stream].write(body);
        break;
      case 'call':
        answer(what, message.id, message.name, body).then((answered) => link.send(answered));
        break;
      case 'returning':
        forget(files, what.incoming);
        for (const path of message.removed) receiveRemoval(files, path);
        receiver = new FileReceiver(files, 'outputs');
        break;
      case 'folder':
      case 'symlink':
      case 'file':
      case 'bytes':
        if (!receiver) throw new Error('it sent a file out of turn');
        receiver.take(message, body);
        break;
      case 'failed':
      case 'ended':
        return message;
      default:
        throw new Error('it said what no worker says');
    }
  }
  return undefined;
}

const stoppedBy = (error: SandboxError): Ending => ({
  type: 'ended',
  result: { data: null, error: toFailure(error) },
  isStopped: true,
  usage: { cpuMs: 0, peakMemoryBytes: 0, requests: 0 },
  exitCode: null,
  cut: [],
  warnings: [],
  denials: [],
});

export async function runOnWorker(link: Link, what: HandOver): Promise<Outcome | Declined> {
  const { broker, signal, onStart } = what.assignment;
  const send = (message: FromServer) => link.send(message);
  const { data: claim } = fromWorker.safeParse((await link.messages.next()).value?.[0]);
  if (claim?.type !== 'claim') return { declined: handOverFailed('that claimed it') };
  const { worker } = claim;
  broker.journal.emit({ type: 'run.assigned', worker });
  await handOver(link, what, claim.hasSkill);
  const isHandedOver = !link.over.aborted;

  // A worker runs nothing of the skill before it gets `start`, so this is certain even if the worker is lost.
  let hasStarted = false;
  let refusal: SandboxError | undefined;
  const start = async () => {
    if (hasStarted || refusal) return;
    try {
      signal.throwIfAborted();
      await onStart?.();
      hasStarted = true;
      send({ type: 'start' });
    } catch (error) {
      refusal = toErrorResult(error).error;
      send({ type: 'cancel', error: toFailure(refusal) });
    }
  };
  send({ type: 'go' });
  using _cancel = addAbortListener(signal, () => send({ type: 'cancel', error: toFailure(signal.reason) }));
  const heard = await follow(link, what, start).catch((error: unknown) => causeOf(error));
  if (!isHandedOver && typeof heard !== 'object') return { declined: handOverFailed(worker) };
  if (refusal) throw refusal;
  const unheard = (cause?: string) =>
    cause === undefined ? lostWorker(worker, 'stopped answering during the run') : notDelivered(worker, cause);
  const ending = typeof heard === 'object' ? heard : stoppedBy(signal.reason ?? unheard(heard));

  const failure = ending.type === 'failed' ? ending.error : ending.result.error;
  const error = failure && toError(failure);
  if (error && !hasStarted && isWorkerLost(error)) return { declined: handOverFailed(worker) };
  if (error?.code === 'BACKEND_UNAVAILABLE' && !hasStarted) return { declined: error, isUnable: true };
  for (const warning of ending.warnings) broker.journal.warn(warning);
  for (const denial of ending.denials) broker.journal.list(denial);
  if (ending.type === 'failed') throw error;

  await broker.calls.close();
  for (const stream of ending.cut) broker[stream].isCut = true;
  const { result, isStopped, usage, exitCode } = ending;
  const logs = { stdout: broker.stdout.finish(), stderr: broker.stderr.finish() };
  return { result: { ...result, data: result.data ?? null, error }, isStopped, usage, exitCode, logs };
}
