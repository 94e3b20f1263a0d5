/** The worker's side of one link: claims a ticket, takes in what the server sends, and runs it at the word. */
import { addAbortListener } from 'node:events';
import { toErrorResult } from '../../runtime/execution.ts';
import type { Runner } from '../../runtime/runner.ts';
import type { CarriedFile } from '../../skill/snapshot.ts';
import type { Link } from '../link.ts';
import { lostWorker } from '../lost.ts';
import { type FromServer, type FromWorker, journaledIn, toError, toFailure } from '../messages.ts';
import { HostedRun } from './hosted-run.ts';
import type { Reservation } from './snapshots.ts';

export interface Post {
  name: string;
  runner: Runner;
  /** Fires when the worker has no more time for its runs. */
  stopping: AbortSignal;
}

export interface Attended {
  executionId: string | undefined;
  last: FromWorker;
}

/** Resolves once nothing of the run is left. Undefined if the server never gave the word. */
export async function attend(link: Link, skill: Reservation, post: Post): Promise<Attended | undefined> {
  const { name, runner, stopping } = post;
  const [stop, done] = [new AbortController(), Promise.withResolvers<FromWorker | undefined>()];
  await using owned = new AsyncDisposableStack();
  owned.use(addAbortListener(stopping, () => stop.abort(lostWorker(name, 'was stopped during the run'))));
  owned.use(addAbortListener(link.over, () => stop.abort(lostWorker(name, 'lost its server during the run'))));
  const files = new Map<string, CarriedFile>();
  let [executionId, run, isGoing]: [string?, HostedRun?, boolean?] = [];

  const take = (message: FromServer, body: Buffer) => {
    if (message.type === 'skill') files.set(message.path, { bytes: Buffer.from(body), executable: message.executable });
    else if (message.type === 'job') {
      executionId = message.executionId;
      run = owned.use(new HostedRun(link, runner, message, skill.snapshot ?? skill.fill(files)));
    } else if (message.type === 'cancel') stop.abort(toError(message.error));
    else if (!run) throw new Error('The server has sent no job.');
    else if (message.type === 'answer') run.nested.hear(message);
    else if (message.type === 'start') run.startPermitted.resolve();
    else if (message.type === 'go') {
      isGoing = true;
      run.perform(stop.signal).then(done.resolve, done.reject);
    } else if (message.type === 'input' || message.type === 'stdin') run.given[message.type] = body;
    else run.receiver.take(message, body);
  };
  const listen = async () => {
    for await (const [message, body] of link.messages) {
      if (!isGoing) stop.signal.throwIfAborted();
      take(message as FromServer, body);
    }
    if (!isGoing) done.resolve(undefined);
  };

  link.send({ type: 'claim', worker: name, hasSkill: skill.snapshot !== undefined } satisfies FromWorker);
  listen().catch((error) => (isGoing ? stop.abort(toErrorResult(error).error) : done.reject(error)));
  const last = await done.promise.catch((thrown): FromWorker => {
    const redact = run?.journal.redact ?? ((value) => value);
    return {
      type: 'failed',
      error: toFailure(toErrorResult(thrown).error, redact),
      ...journaledIn(run?.journal),
    };
  });
  if (last) link.send(last);
  return last && { executionId, last };
}
