/** Serves the requests of one run's worker, by passing them to the broker. */
import { posix } from 'node:path';
import type { Broker } from '../../broker/broker.ts';
import type { EventDetails } from '../../broker/events.ts';
import { getErrorCode, SandboxError } from '../../errors.ts';
import { limitError } from '../../policy/limits.ts';
import { SKILL_DIR } from '../../sandbox-paths.ts';
import type { Invocation, RunSpec } from '../backend.ts';
import { FetchRequests } from './fetch-requests.ts';
import { FileRequests, MAX_CHUNK_BYTES } from './file-requests.ts';
import type { WorkerMessage } from './protocol.ts';
import type { JobOptions } from './worker.ts';

function toObservedEvent({ what, text, at }: Extract<WorkerMessage, { op: 'observed' }>): EventDetails {
  if (what === 'unsupported') return { type: 'module.missing', what: text };
  return what === 'env' ? { type: 'env.read', name: text, at } : { type: 'code.generated', code: text, at };
}

export function openSession(
  { skill, policy: { limits } }: RunSpec,
  broker: Broker,
  stdin: Invocation['stdin'],
): Disposable & Required<Pick<JobOptions, 'serve' | 'abortFunction'>> {
  const files = new FileRequests(broker.files, broker.eventLog);
  const fetches = new FetchRequests(broker.network, () =>
    limitError('requests', limits, 'The skill tried to make far more requests than'),
  );
  let stdinChunks: AsyncIterator<Buffer> | undefined;
  let stopOperationId: number | undefined;
  return {
    serve(request, body, reply) {
      switch (request.op) {
        case 'print':
          broker[request.stream].write(body);
          if (request.asResult && broker.stdout.isTruncated) throw limitError('output', limits);
          return;
        case 'source':
          return reply({}, readSkillFile(skill, request.path));
        case 'stdin':
          if (Buffer.isBuffer(stdin))
            return reply({}, stdin.subarray(request.position, request.position + MAX_CHUNK_BYTES));
          stdinChunks ??= stdin[Symbol.asyncIterator]();
          return void stdinChunks.next().then(
            ({ value }) => reply({}, value),
            () => reply({}),
          );
        case 'fetch':
          return fetches.start(request, body);
        case 'pull':
          return fetches.pull(request.id, request.fetch);
        case 'abort':
          return fetches.abort(request.fetch);
        case 'await-stop':
          stopOperationId = request.id;
          return;
        case 'observed':
          return broker.tracing && broker.eventLog.emit(toObservedEvent(request));
        case 'wait':
          return fetches.wait(request.ms, reply);
        default:
          try {
            const { value, bytes } = files.serve(request, body) ?? {};
            return reply({ value }, bytes);
          } catch (error) {
            if (error instanceof SandboxError) throw error;
            // Sends only the code, because the message of a real I/O error would reveal the host's temporary directory.
            const code = getErrorCode(error) ?? 'EIO';
            if (broker.tracing && 'flags' in request) {
              const type = request.flags.some((flag) => flag !== 'read') ? 'file.write' : 'file.read';
              broker.eventLog.emit({ type, path: posix.resolve(broker.files.cwd, request.path), failed: true });
            }
            return reply({ error: { code, message: code } });
          }
      }
    },
    abortFunction(cause) {
      if (stopOperationId !== undefined) fetches.completeFirst({ id: stopOperationId, value: cause });
      return stopOperationId !== undefined;
    },
    [Symbol.dispose]: () => fetches[Symbol.dispose](),
  };
}

export function readSkillFile({ snapshot }: RunSpec['skill'], path: string): Buffer | undefined {
  return snapshot.files.get(path.slice(`${SKILL_DIR}/`.length))?.bytes;
}
