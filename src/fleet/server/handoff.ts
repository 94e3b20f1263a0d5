/** Sends a worker everything that it needs for a run: the skill, the job, the files and the input. */
import { buffer } from 'node:stream/consumers';
import type { BackendChoice } from '../../backends/choice.ts';
import type { InputListing } from '../../broker/files/transfer.ts';
import { listOwnListeners } from '../../broker/own-services.ts';
import type { RunRequest } from '../../runtime/runner.ts';
import { sendFiles } from '../file-transfer.ts';
import type { Link } from '../link.ts';
import type { JobMessage, ServerMessage } from '../messages.ts';

export interface Handoff {
  request: RunRequest;
  choice: BackendChoice;
  incoming: InputListing;
  /** The names of the packages that the worker may download. */
  approvedDownloads: string[];
}

function toJobMessage({ request, choice, approvedDownloads }: Handoff): JobMessage {
  const { spec, broker, invocation, rawResult } = request;
  const { skill, script, command } = spec;
  const { form, inputAsArgument, args } = invocation;
  const { secrets, ...policy } = spec.policy;
  return {
    type: 'job',
    executionId: broker.eventLog.executionId,
    caller: spec.caller,
    choice,
    location: skill.location,
    name: skill.name,
    sources: skill.sources,
    program: script === undefined ? { command } : { script },
    inferred: spec.inferred,
    approvedDownloads,
    policy,
    secrets: [...secrets],
    lane: broker.calls.lane,
    persistentRoots: [...broker.files.persistentRoots],
    listeners: listOwnListeners(),
    ...{ form, inputAsArgument, args, rawResult },
  };
}

export async function sendHandoff(link: Link, handoff: Handoff, hasSkill: boolean): Promise<void> {
  const { spec, broker, invocation } = handoff.request;
  const { skill, signal } = spec;
  const { input, stdin } = invocation;
  const send = (message: ServerMessage, body?: Buffer) => link.send(message, body);
  for (const [path, { bytes, executable }] of hasSkill ? [] : skill.snapshot.files) {
    send({ type: 'skill-file', path, executable }, bytes);
    await link.drained();
    signal.throwIfAborted();
  }
  send(toJobMessage(handoff));
  await sendFiles(link, broker.files, handoff.incoming, signal);
  if (input) send({ type: 'input' }, input);
  if (stdin !== input) send({ type: 'stdin' }, Buffer.isBuffer(stdin) ? stdin : await buffer(stdin));
  await link.drained();
  signal.throwIfAborted();
}
