/** The routes that call skills, and that list, follow and cancel calls. */
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import * as z from 'zod/mini';
import { createExecutionOperations, type Executions } from '../../operations/executions.ts';
import { createTaskOperations } from '../../operations/tasks.ts';
import { execOptionSchemas, labelSchema } from '../../runtime/call.ts';
import { EXECUTION_STATES } from '../../store/history.ts';
import { ROLES } from '../../store/tokens.ts';
import { MB } from '../../units.ts';
import { canSeeExecution } from '../auth.ts';
import { HttpResponse, pendingResponse } from '../responses.ts';
import { CALLER_ROLES, defineRoute, type RouteRequest } from '../route.ts';
import {
  anObject,
  envelope,
  execution,
  id,
  optionalField,
  optionalInteger,
  pendingCall,
  skillName,
} from '../schemas.ts';

const POLL_INTERVAL_MS = 100;
const FULL_READ_POLLS = 10;
const HEARTBEAT_POLLS = 150;

type Context = Pick<
  RouteRequest<unknown, unknown, unknown>,
  'runtime' | 'identity' | 'calls' | 'throttle' | 'disconnected' | 'reauthorize'
>;
const visibleExecutions = ({ runtime, identity }: Context): Executions =>
  createExecutionOperations(runtime, (record) => canSeeExecution(identity, record));

export const CALL_FIELDS = {
  input: optionalField("Any JSON value. The skill's parameters describe it.", z.unknown()),
  args: optionalField("A program's arguments.", execOptionSchemas.args),
  stdin: optionalField("A program's standard input.", z.string()),
  script: optionalField('Another script of the skill than its entry.', z.string().check(z.minLength(1))),
  command: optionalField("Shell text to run in the skill's container.", execOptionSchemas.command),
  files: optionalField(
    'Each as POST /v1/files gave it, or as the id of an execution, a slash and a path.',
    z.array(z.string().check(z.regex(/^[\da-f-]{36}(\/|$)/))).check(z.maxLength(1000)),
  ),
  approval: optionalField('The id of the approval to spend.', labelSchema),
  taskId: optionalField("Calls that share it share the policy's guard rails.", labelSchema),
  idempotencyKey: optionalField(
    'A repeat gets the first result. The header Idempotency-Key does the same.',
    labelSchema,
  ),
  preview: optionalField('A larger result comes back as its start and a reference.', z.union([z.string(), z.number()])),
  wait: optionalField('With false, the answer is 202 and an id. So it is with "Prefer: respond-async".', z.boolean()),
};

/** Streams events by polling the history, so it works for a call in any process, and can start from any event. */
async function* streamEvents(context: Context, id: string, from: number): AsyncGenerator<string> {
  const { history } = context.runtime.services.store;
  yield ': open\n\n';
  for (let [sent, polls] = [from, 0]; !context.disconnected.aborted; await setTimeout(POLL_INTERVAL_MS)) {
    await context.throttle.waitForTurn(context.identity.name);
    context.reauthorize();
    // `show` also scans all open calls for dead processes, which is too slow to do on every poll.
    const record = (polls % FULL_READ_POLLS > 0 && history.read(id)) || (await visibleExecutions(context).show(id));
    for (const event of record.events.slice(sent)) yield `id: ${++sent}\ndata: ${JSON.stringify(event)}\n\n`;
    const last = context.calls.findEnvelope(context.identity, record);
    if (last) return yield `event: envelope\ndata: ${JSON.stringify(last)}\n\n`;
    if (++polls % HEARTBEAT_POLLS === 0) yield ': waiting\n\n';
  }
}

export const EXECUTION_ROUTES = [
  defineRoute({
    method: 'POST',
    path: '/v1/skills/{name}/executions',
    summary: 'Call a skill. 200 means that it ran, whatever came of it.',
    roles: CALLER_ROLES,
    params: { name: skillName },
    body: CALL_FIELDS,
    responses: { 200: envelope, 202: pendingCall },
    handle({ calls, identity, params: { name }, body: { script, wait, ...options }, raw: { headers }, disconnected }) {
      const waits = wait ?? !/\brespond-async\b/i.test(String(headers.prefer));
      const idempotencyKey = options.idempotencyKey ?? (headers['idempotency-key']?.toString() || undefined);
      // A disconnect cancels the call, unless an idempotency key shows that the client will retry for the result.
      const signal = waits && idempotencyKey === undefined ? disconnected : undefined;
      return calls.start(identity, script ? `${name}/${script}` : name, { ...options, idempotencyKey, signal }, waits);
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/executions',
    summary: "List your calls, newest first. An admin sees everyone's.",
    roles: ROLES,
    query: {
      ...{
        skill: z.optional(labelSchema),
        state: z.optional(z.enum(EXECUTION_STATES)),
        taskId: z.optional(labelSchema),
        caller: z.optional(labelSchema),
      },
      ...{
        parentId: z.optional(id),
        before: z.optional(id),
        since: z.optional(labelSchema),
        limit: optionalInteger(1000),
      },
    },
    responses: { 200: z.object({ executions: z.array(execution) }) },
    async handle(request) {
      const { identity, query } = request;
      // This filter only lets the store use an index. `canSeeExecution` enforces access.
      const caller = query.caller ?? (identity.role === 'admin' ? undefined : identity.name);
      return { executions: await visibleExecutions(request).list({ ...query, caller }) };
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/executions/{id}',
    summary: 'Get the envelope of a call.',
    roles: ROLES,
    params: { id },
    responses: { 200: envelope, 202: pendingCall },
    async handle(request) {
      const record = await visibleExecutions(request).show(request.params.id);
      return request.calls.findEnvelope(request.identity, record) ?? pendingResponse(record.executionId, record.state);
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/executions/{id}/record',
    summary: 'Get all that the history has of a call: also its input, events and envelope.',
    roles: ROLES,
    params: { id },
    responses: { 200: execution },
    async handle(request) {
      const record = await visibleExecutions(request).show(request.params.id);
      return { ...record, envelope: record.envelope && request.calls.redactStatePath(record.envelope) };
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/executions/{id}/events',
    summary: 'Follow the events of a call. The last is named "envelope". Last-Event-ID resumes.',
    roles: ROLES,
    params: { id },
    responses: { 200: 'text/event-stream' },
    async handle(request) {
      const { executionId } = await visibleExecutions(request).show(request.params.id);
      const from = Math.max(0, Math.floor(Number(request.raw.headers['last-event-id'])) || 0);
      request.calls.countEventStream(request.identity, request.disconnected);
      return new HttpResponse(200, Readable.from(streamEvents(request, executionId, from)), {
        'content-type': 'text/event-stream',
      });
    },
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/executions/{id}',
    summary: 'Cancel a call, and get its envelope.',
    roles: CALLER_ROLES,
    params: { id },
    responses: { 200: envelope, 202: pendingCall },
    async handle(request) {
      const { executionId, state } = await visibleExecutions(request).cancel(request.params.id, {
        by: request.identity.name,
      });
      return (
        request.calls.findEnvelope(request.identity, await visibleExecutions(request).show(executionId)) ??
        pendingResponse(executionId, state)
      );
    },
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/executions',
    summary: "Cancel the waiting and running calls of a caller, of a skill, or of both. Only an admin reaches others'.",
    roles: CALLER_ROLES,
    query: { caller: z.optional(labelSchema), skill: z.optional(labelSchema) },
    responses: { 200: z.object({ canceled: z.array(z.string()) }) },
    handle: (request) => visibleExecutions(request).cancelAll({ ...request.query, by: request.identity.name }),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/tasks/{taskId}',
    summary: 'Cancel the calls of one of your tasks, and refuse any more.',
    roles: CALLER_ROLES,
    params: { taskId: labelSchema },
    responses: { 200: anObject },
    handle: ({ runtime, identity: { name }, params }) =>
      createTaskOperations(runtime).cancel(params.taskId, { caller: name, by: name }),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/results/{reference}',
    summary: 'Read a page of a result that came back as a preview.',
    roles: CALLER_ROLES,
    params: { reference: id },
    query: { offset: optionalInteger(Number.MAX_SAFE_INTEGER - 1, 0), length: optionalInteger(16 * MB, 4) },
    responses: {
      200: z.object({ text: z.string(), offset: z.number(), bytes: z.number(), nextOffset: z.nullable(z.number()) }),
    },
    handle: (request) =>
      visibleExecutions(request).read(request.params.reference, { ...request.query, caller: request.identity.name }),
  }),
];
