/** The server's side of one run on one worker. Replays the worker's events, output and files on the call's broker. */
import { addAbortListener } from 'node:events';
import { markTransferred, receiveRemoval } from '../../broker/files/transfer.ts';
import { describeCause, type SandboxError, toSandboxError } from '../../errors.ts';
import { isWorkerLost } from '../../runtime/middleware/failures.ts';
import type { RunReport } from '../../runtime/runner.ts';
import { handoffFailedError, lostWorkerError, resultNotDeliveredError } from '../errors.ts';
import { FileReceiver } from '../file-transfer.ts';
import type { Link } from '../link.ts';
import {
  type CallResult,
  deserializeError,
  type FinalMessage,
  getFinalError,
  type ServerMessage,
  serializeError,
  workerMessageSchema,
} from '../messages.ts';
import { type Handoff, sendHandoff } from './handoff.ts';
import { HostQuestionRelay } from './host-questions.ts';

/** None of the skill's code has run, so the call can safely be offered to another worker. */
export type Declined = { declined: SandboxError; isUnable?: boolean };

async function runNestedCall({ request }: Handoff, id: number, name: string, json: Buffer): Promise<CallResult> {
  try {
    const envelope = await request.broker.calls.start(name, json);
    // The worker does not need the nested call's logs and files, so they are withheld.
    const withheld = { logs: { stdout: '', stderr: '' }, files: [], changes: null, denials: [], warnings: [] };
    return { type: 'call-result', id, envelope: { ...envelope, meta: { ...envelope.meta, ...withheld } } };
  } catch (error) {
    return { type: 'call-result', id, error: serializeError(toSandboxError(error)) };
  }
}

/** Handles the worker's messages, and returns the final one. Returns undefined if the link closes before that. */
async function relayWorkerMessages(link: Link, handoff: Handoff, onReady: () => Promise<void>) {
  const { broker } = handoff.request;
  const { eventLog, files } = broker;
  const questions = new HostQuestionRelay(link, handoff.request);
  let receiver: FileReceiver | undefined;
  for await (const [header, body] of link.messages) {
    const { data: message } = workerMessageSchema.safeParse(header);
    switch (message?.type) {
      case 'ready':
        await onReady();
        break;
      case 'event':
        if (message.event.type === 'denial') eventLog.deny(message.event);
        else eventLog.emit(message.event);
        break;
      case 'output':
        broker[message.stream].write(body);
        break;
      case 'call':
        runNestedCall(handoff, message.id, message.name, body).then((result) => link.send(result));
        break;
      case 'host-question':
        questions.answer(message.id, message.question);
        break;
      case 'host-abandoned':
        questions.abandon(message.id);
        break;
      case 'hosts-closed':
        broker.hosts?.close();
        break;
      case 'changes':
        markTransferred(files, handoff.incoming);
        for (const path of message.removed) receiveRemoval(files, path);
        receiver = new FileReceiver(files, 'outputs');
        break;
      case 'folder':
      case 'symlink':
      case 'file':
      case 'bytes':
        if (!receiver) throw new Error('it sent a file too early');
        receiver.receive(message, body);
        break;
      case 'failed':
      case 'ended':
        return message;
      default:
        throw new Error('it sent an invalid message');
    }
  }
  return undefined;
}

const toStoppedMessage = (error: SandboxError): FinalMessage => ({
  type: 'ended',
  result: { data: null, error: serializeError(error) },
  isStopped: true,
  usage: { cpuMs: 0, peakMemoryBytes: 0, requests: 0 },
  exitCode: null,
  truncated: [],
  warnings: [],
  denials: [],
});

export async function runOnWorker(link: Link, handoff: Handoff): Promise<RunReport | Declined> {
  const { spec, broker, onStart } = handoff.request;
  const { signal } = spec;
  const send = (message: ServerMessage) => link.send(message);
  const { data: claim } = workerMessageSchema.safeParse((await link.messages.next()).value?.[0]);
  if (claim?.type !== 'claim') return { declined: handoffFailedError('that claimed it') };
  const { worker } = claim;
  broker.eventLog.emit({ type: 'run.assigned', worker });
  await sendHandoff(link, handoff, claim.hasSkill);
  const isHandoffComplete = !link.closed.aborted;

  // A worker runs no skill code before it gets `start`, so this flag is reliable even if the worker is lost.
  let hasStarted = false;
  let startError: SandboxError | undefined;
  const start = async () => {
    if (hasStarted || startError) return;
    try {
      signal.throwIfAborted();
      await onStart?.();
      hasStarted = true;
      send({ type: 'start' });
    } catch (error) {
      startError = toSandboxError(error);
      send({ type: 'cancel', error: serializeError(startError) });
    }
  };
  send({ type: 'prepare' });
  let isPausedOnWorker = false;
  using _clock = broker.clock.watch((isPaused) => {
    if (isPaused !== isPausedOnWorker) send({ type: 'clock', isPaused });
    isPausedOnWorker = isPaused;
  });
  using _cancel = addAbortListener(signal, () => send({ type: 'cancel', error: serializeError(signal.reason) }));
  const received = await relayWorkerMessages(link, handoff, start).catch((error: unknown) => describeCause(error));
  if (!isHandoffComplete && typeof received !== 'object') return { declined: handoffFailedError(worker) };
  if (startError) throw startError;
  const noResultError = (cause?: string) =>
    cause === undefined
      ? lostWorkerError(worker, 'stopped answering during the run')
      : resultNotDeliveredError(worker, cause);
  const finalMessage =
    typeof received === 'object' ? received : toStoppedMessage(signal.reason ?? noResultError(received));

  const failure = getFinalError(finalMessage);
  const error = failure && deserializeError(failure);
  if (error && !hasStarted && isWorkerLost(error)) return { declined: handoffFailedError(worker) };
  if (error?.code === 'BACKEND_UNAVAILABLE' && !hasStarted) return { declined: error, isUnable: true };
  for (const warning of finalMessage.warnings) broker.eventLog.warn(warning);
  for (const denial of finalMessage.denials) broker.eventLog.addDenial(denial);
  if (finalMessage.type === 'failed') throw error;

  await broker.endRequests();
  for (const stream of finalMessage.truncated) broker[stream].isTruncated = true;
  const { result, isStopped, usage, exitCode, discardedFiles } = finalMessage;
  const logs = { stdout: broker.stdout.finish(), stderr: broker.stderr.finish() };
  return { result: { ...result, data: result.data ?? null, error }, isStopped, usage, exitCode, logs, discardedFiles };
}
