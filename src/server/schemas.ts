/** The zod schemas that several routes share. The compiler checks each response schema's keys against its type. */
import * as z from 'zod/mini';
import { CHANGE_SET_STATES, type Envelope } from '../broker/envelope.ts';
import type { Approval } from '../operations/approvals.ts';
import type { ListedSkill } from '../operations/listing.ts';
import { TIERS } from '../policy/settings.ts';
import { APPROVAL_KINDS } from '../runtime/call.ts';
import { APPROVAL_STATES } from '../store/approvals.ts';
import { EXECUTION_STATES, type ExecutionSummary } from '../store/history.ts';

export const id = z.string().check(z.regex(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i));
export const skillName = z.string().check(z.regex(/^[a-zA-Z0-9][\w.-]{0,127}$/));
export const optionalInteger = (max: number, min = 1) =>
  z.optional(z.coerce.number().check(z.multipleOf(1), z.gte(min), z.lte(max)));
export const optionalField = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  z.optional(schema.check(z.describe(description)));

/**
 * Builds a schema that lists exactly the keys of `Type`. It allows unknown keys, because later releases may add some.
 */
const schemaFor = <Type>(shape: Record<keyof Type, z.ZodMiniType>) => z.looseObject(shape as z.core.$ZodShape);
const [text, number, flag, map] = [z.string(), z.number(), z.boolean(), z.record(z.string(), z.unknown())];
const [maybeText, texts] = [z.nullable(text), z.array(text)];
const file = { path: text, bytes: number, sha256: text };
const files = z.array(z.looseObject(file));

export const envelope = schemaFor<Envelope>({
  status: z.enum(['success', 'error']),
  data: z.unknown(),
  error: z.nullable(
    schemaFor<NonNullable<Envelope['error']>>({
      code: text,
      message: text,
      hint: text,
      retryable: flag,
      details: map,
      skillCode: z.optional(text),
    }),
  ),
  meta: schemaFor<Envelope['meta']>({
    ...{ executionId: text, skill: maybeText, version: maybeText, digest: maybeText, backend: maybeText },
    ...{ durationMs: number, exitCode: z.nullable(number), outDir: maybeText, warnings: texts },
    files: z.array(
      z.looseObject({
        ...file,
        change: z.enum(['created', 'modified', 'deleted']),
        saved: flag,
        link: z.optional(text),
      }),
    ),
    changes: z.nullable(z.looseObject({ state: z.enum(CHANGE_SET_STATES), reasons: texts })),
    ...{ attempts: number, degraded: flag, replayOf: maybeText, reference: maybeText },
    usage: z.looseObject({ cpuMs: number, peakMemoryBytes: number, requests: number }),
    logs: z.looseObject({ stdout: text, stderr: text }),
    denials: z.array(z.looseObject({ kind: text, target: text, reason: text })),
  }),
});

export const pendingCall = z.looseObject({
  ...{ status: z.literal('pending'), data: z.null(), error: z.null() },
  meta: z.looseObject({ executionId: text, state: z.enum(['pending', 'running']) }),
});

export const skill = schemaFor<ListedSkill>({
  ...{ name: text, version: maybeText, description: text, triggers: texts, doNotUseWhen: texts, owner: maybeText },
  ...{ tier: z.enum(TIERS), status: text, reason: maybeText, kind: text, source: z.optional(text), hasEntry: flag },
  ...{ parameters: z.nullable(map), returns: z.nullable(map) },
});

export const execution = schemaFor<ExecutionSummary>({
  ...{
    executionId: text,
    state: z.enum(EXECUTION_STATES),
    purpose: text,
    target: text,
    skill: maybeText,
    version: maybeText,
  },
  ...{ digest: maybeText, caller: text, taskId: maybeText, parentId: maybeText, code: maybeText, denials: number },
  ...{ canceledBy: maybeText, createdAt: text, startedAt: maybeText, durationMs: z.nullable(number) },
});

const kinds = z.array(z.enum(APPROVAL_KINDS));
export const approval = schemaFor<Approval>({
  ...{ id: text, state: z.enum(APPROVAL_STATES), kinds, lacking: kinds, roles: texts, answers: z.array(map) },
  ...{ executionId: text, spentBy: maybeText, createdAt: text, expiresAt: text, caller: text, via: z.nullable(map) },
  ...{ skill: text, digest: text, script: maybeText, command: maybeText, input: z.optional(z.unknown()), args: texts },
  ...{ stdin: z.nullable(map), files, downloads: texts, isBrief: z.optional(flag), access: map },
});

/** For responses whose fields are described only in the manual. */
export const anObject = map;
export const COMPONENT_SCHEMAS = {
  Envelope: envelope,
  Pending: pendingCall,
  Skill: skill,
  Execution: execution,
  Approval: approval,
};
