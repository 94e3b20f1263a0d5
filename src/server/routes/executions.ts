/** Making calls, and following them. */
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import * as z from 'zod/mini';
import { type Executions, executionsOf } from '../../operations/executions.ts';
import { tasksOf } from '../../operations/tasks.ts';
import { execOptionSchemas, labelSchema } from '../../runtime/call.ts';
import { STATES } from '../../store/history.ts';
import { ROLES } from '../../store/tokens.ts';
import { MB } from '../../units.ts';
import { Answer, pending } from '../answers.ts';
import { canSee } from '../identity.ts';
import { CALLERS, type Request, route } from '../route.ts';
import { about, anObject, envelope, execution, id, pendingCall, skillName, upTo } from '../schemas.ts';

const POLL_MS = 100;
const FULL_READ_POLLS = 10;
const HEARTBEAT_POLLS = 150;

type Context = Pick<Request<unknown, unknown, unknown>, 'runtime' | 'who' | 'calls' | 'pacer' | 'gone' | 'readmit'>;
const seenBy = ({ runtime, who }: Context): Executions => executionsOf(runtime, (one) => canSee(who, one));

export const CALL_FIELDS = {
  input: about("Any JSON value. The skill's parameters describe it.", z.unknown()),
  args: about("A program's arguments.", execOptionSchemas.args),
  stdin: about("A program's standard input.", z.string()),
  script: about('Another script of the skill than its entry.', z.string().check(z.minLength(1))),
  command: about("Shell text to run in the skill's container.", execOptionSchemas.command),
  files: about(
    'Each as POST /v1/files gave it, or as the id of an execution, a slash and a path.',
    z.array(z.string().check(z.regex(/^[\da-f-]{36}(\/|$)/))).check(z.maxLength(1000)),
  ),
  approval: about('The id of the approval to spend.', labelSchema),
  taskId: about("Calls that share it share the policy's guard rails.", labelSchema),
  idempotencyKey: about('A repeat gets the first result. The header Idempotency-Key does the same.', labelSchema),
  preview: about('A larger result comes back as its start and a reference.', z.union([z.string(), z.number()])),
  wait: about('With false, the answer is 202 and an id. So it is with "Prefer: respond-async".', z.boolean()),
};

/** It reads the history, so it can follow a call in any process, and from its start. */
async function* eventsOf(context: Context, id: string, from: number): AsyncGenerator<string> {
  const { history } = context.runtime.services.store;
  yield ': open\n\n';
  for (let [sent, polls] = [from, 0]; !context.gone.aborted; await setTimeout(POLL_MS)) {
    await context.pacer.turn(context.who.name);
    context.readmit();
    // `show` also looks over every open call for dead processes, which is too much work for each poll.
    const record = (polls % FULL_READ_POLLS > 0 && history.read(id)) || (await seenBy(context).show(id));
    for (const event of record.events.slice(sent)) yield `id: ${++sent}\ndata: ${JSON.stringify(event)}\n\n`;
    const last = context.calls.envelopeOf(context.who, record);
    if (last) return yield `event: envelope\ndata: ${JSON.stringify(last)}\n\n`;
    if (++polls % HEARTBEAT_POLLS === 0) yield ': waiting\n\n';
  }
}

export const EXECUTION_ROUTES = [
  route({
    method: 'POST',
    path: '/v1/skills/{name}/executions',
    summary: 'Call a skill. 200 means that it ran, whatever came of it.',
    roles: CALLERS,
    params: { name: skillName },
    body: CALL_FIELDS,
    answers: { 200: envelope, 202: pendingCall },
    handle({ calls, who, params: { name }, body: { script, wait, ...options }, raw: { headers }, gone }) {
      const waits = wait ?? !/\brespond-async\b/i.test(String(headers.prefer));
      const idempotencyKey = options.idempotencyKey ?? (headers['idempotency-key']?.toString() || undefined);
      // Whoever gives a key means to come back for the result.
      const signal = waits && idempotencyKey === undefined ? gone : undefined;
      return calls.start(who, script ? `${name}/${script}` : name, { ...options, idempotencyKey, signal }, waits);
    },
  }),
  route({
    method: 'GET',
    path: '/v1/executions',
    summary: "List your calls, newest first. An admin sees everyone's.",
    roles: ROLES,
    query: {
      ...{
        skill: z.optional(labelSchema),
        state: z.optional(z.enum(STATES)),
        taskId: z.optional(labelSchema),
        caller: z.optional(labelSchema),
      },
      ...{ parentId: z.optional(id), before: z.optional(id), since: z.optional(labelSchema), limit: upTo(1000) },
    },
    answers: { 200: z.object({ executions: z.array(execution) }) },
    async handle(request) {
      const { who, query } = request;
      // The store has an index for this. `canSee` is what decides.
      const caller = query.caller ?? (who.role === 'admin' ? undefined : who.name);
      return { executions: await seenBy(request).list({ ...query, caller }) };
    },
  }),
  route({
    method: 'GET',
    path: '/v1/executions/{id}',
    summary: 'Get the envelope of a call.',
    roles: ROLES,
    params: { id },
    answers: { 200: envelope, 202: pendingCall },
    async handle(request) {
      const record = await seenBy(request).show(request.params.id);
      return request.calls.envelopeOf(request.who, record) ?? pending(record.executionId, record.state);
    },
  }),
  route({
    method: 'GET',
    path: '/v1/executions/{id}/record',
    summary: 'Get all that the history has of a call: also its input, events and envelope.',
    roles: ROLES,
    params: { id },
    answers: { 200: execution },
    async handle(request) {
      const record = await seenBy(request).show(request.params.id);
      return { ...record, envelope: record.envelope && request.calls.forRemote(record.envelope) };
    },
  }),
  route({
    method: 'GET',
    path: '/v1/executions/{id}/events',
    summary: 'Follow the events of a call. The last is named "envelope". Last-Event-ID resumes.',
    roles: ROLES,
    params: { id },
    answers: { 200: 'text/event-stream' },
    async handle(request) {
      const { executionId } = await seenBy(request).show(request.params.id);
      const from = Math.max(0, Math.floor(Number(request.raw.headers['last-event-id'])) || 0);
      request.calls.countFollower(request.who, request.gone);
      return new Answer(200, Readable.from(eventsOf(request, executionId, from)), {
        'content-type': 'text/event-stream',
      });
    },
  }),
  route({
    method: 'DELETE',
    path: '/v1/executions/{id}',
    summary: 'Cancel a call, and get its envelope.',
    roles: CALLERS,
    params: { id },
    answers: { 200: envelope, 202: pendingCall },
    async handle(request) {
      const { executionId, state } = await seenBy(request).cancel(request.params.id, { by: request.who.name });
      return (
        request.calls.envelopeOf(request.who, await seenBy(request).show(executionId)) ?? pending(executionId, state)
      );
    },
  }),
  route({
    method: 'DELETE',
    path: '/v1/executions',
    summary: "Cancel the waiting and running calls of a caller, of a skill, or of both. Only an admin reaches others'.",
    roles: CALLERS,
    query: { caller: z.optional(labelSchema), skill: z.optional(labelSchema) },
    answers: { 200: z.object({ canceled: z.array(z.string()) }) },
    handle: (request) => seenBy(request).cancelAll({ ...request.query, by: request.who.name }),
  }),
  route({
    method: 'DELETE',
    path: '/v1/tasks/{taskId}',
    summary: 'Cancel the calls of one of your tasks, and refuse any more.',
    roles: CALLERS,
    params: { taskId: labelSchema },
    answers: { 200: anObject },
    handle: ({ runtime, who: { name }, params }) => tasksOf(runtime).cancel(params.taskId, { caller: name, by: name }),
  }),
  route({
    method: 'GET',
    path: '/v1/results/{reference}',
    summary: 'Read a page of a result that came back as a preview.',
    roles: CALLERS,
    params: { reference: id },
    query: { offset: upTo(Number.MAX_SAFE_INTEGER - 1, 0), length: upTo(16 * MB, 4) },
    answers: {
      200: z.object({ text: z.string(), offset: z.number(), bytes: z.number(), nextOffset: z.nullable(z.number()) }),
    },
    handle: (request) => seenBy(request).read(request.params.reference, { ...request.query, caller: request.who.name }),
  }),
];
