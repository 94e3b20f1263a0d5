/** The zod schemas that several routes share. The compiler checks each response schema's keys against its type. */

import * as z from 'zod/mini';
import { CHANGE_SET_STATES, type Envelope } from '../broker/envelope.ts';
import { APPROVAL_KINDS } from '../broker/events.ts';
import type { Approval } from '../operations/approvals.ts';
import type { ListedSkill } from '../operations/listing.ts';
import { TIERS } from '../policy/settings.ts';
import { foldName, isSkillName } from '../skill-name.ts';
import { APPROVAL_STATES, type RememberedGrant } from '../store/approvals.ts';
import { EXECUTION_STATES, type ExecutionSummary } from '../store/history.ts';

export const id = z.string().check(z.regex(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i, 'must be a UUID'));
export const skillName = z.string().check(z.refine((text) => isSkillName(foldName(text)), "must be a skill's name"));
/** Makes a request field optional, and gives it a description for the OpenAPI document. */
export const optional = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  z.optional(schema.check(z.describe(description)));
/** An integer in a query string. */
export const integer = (min: number, max: number) =>
  z.coerce.number().check(z.multipleOf(1, 'must be a whole number'), z.gte(min), z.lte(max));

/** Builds a schema with exactly the keys of `Type`. It allows unknown keys, because later releases may add some. */
const schemaFor = <Type>(shape: Record<keyof Type, z.ZodMiniType>) => z.looseObject(shape as z.core.$ZodShape);
/** Gives several keys the same schema. */
const fields = <Key extends string>(schema: z.ZodMiniType, ...keys: Key[]) =>
  Object.fromEntries(keys.map((key) => [key, schema])) as Record<Key, z.ZodMiniType>;

/** For responses whose fields are described only in the manual. */
export const objectSchema = z.record(z.string(), z.unknown());
const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const [textOrNull, texts] = [z.nullable(text), z.array(text)];
const file = { path: text, bytes: number, sha256: text };
const change = z.enum(['created', 'modified', 'deleted']);

export const envelope = schemaFor<Envelope>({
  status: z.enum(['success', 'error']),
  data: z.unknown(),
  error: z.nullable(
    schemaFor<NonNullable<Envelope['error']>>({
      ...fields(text, 'code', 'message', 'hint'),
      retryable: flag,
      details: objectSchema,
      skillCode: z.optional(text),
    }),
  ),
  meta: schemaFor<Envelope['meta']>({
    executionId: text,
    ...fields(textOrNull, 'skill', 'version', 'digest', 'backend', 'outDir', 'replayOf', 'reference'),
    ...fields(number, 'durationMs', 'attempts'),
    exitCode: z.nullable(number),
    degraded: flag,
    warnings: texts,
    files: z.array(z.looseObject({ ...file, change, saved: flag, link: z.optional(text) })),
    changes: z.nullable(z.looseObject({ state: z.enum(CHANGE_SET_STATES), reasons: texts })),
    usage: z.looseObject({ cpuMs: number, peakMemoryBytes: number, requests: number }),
    logs: z.looseObject({ stdout: text, stderr: text }),
    denials: z.array(z.looseObject({ kind: text, target: text, reason: text })),
  }),
});

export const pendingCall = z.looseObject({
  status: z.literal('pending'),
  ...fields(z.null(), 'data', 'error'),
  meta: z.looseObject({ executionId: text, state: z.enum(['pending', 'running']) }),
});

export const skill = schemaFor<ListedSkill>({
  ...fields(text, 'name', 'description', 'whenToUse', 'status', 'kind'),
  ...fields(textOrNull, 'version', 'owner', 'reason'),
  ...fields(texts, 'triggers', 'doNotUseWhen'),
  ...fields(z.nullable(objectSchema), 'parameters', 'returns'),
  canary: z.optional(z.nullable(z.looseObject({ version: textOrNull, digest: text, share: number }))),
  tier: z.enum(TIERS),
  source: z.optional(text),
  hasEntry: flag,
});

export const execution = schemaFor<ExecutionSummary>({
  ...fields(text, 'executionId', 'purpose', 'target', 'caller', 'createdAt'),
  ...fields(textOrNull, 'skill', 'version', 'digest', 'taskId', 'parentId', 'code', 'canceledBy', 'startedAt'),
  state: z.enum(EXECUTION_STATES),
  denials: number,
  durationMs: z.nullable(number),
});

export const approval = schemaFor<Approval>({
  ...fields(text, 'id', 'executionId', 'createdAt', 'expiresAt', 'caller', 'skill', 'digest', 'excerpt'),
  ...fields(textOrNull, 'spentBy', 'script', 'command'),
  ...fields(texts, 'roles', 'args', 'downloads'),
  ...fields(z.array(z.enum(APPROVAL_KINDS)), 'kinds', 'lacking'),
  ...fields(z.nullable(objectSchema), 'via', 'stdin'),
  state: z.enum(APPROVAL_STATES),
  answers: z.array(objectSchema),
  input: z.optional(z.unknown()),
  files: z.array(z.looseObject(file)),
  packages: z.optional(z.array(z.looseObject({ name: text, source: text, isGuessed: flag }))),
  workspace: z.optional(z.looseObject({ dir: text, cwd: text, access: z.enum(['read', 'write']) })),
  host: z.optional(
    z.looseObject({
      ...fields(text, 'name', 'method', 'path'),
      ...fields(flag, 'hasSecret', 'hasWorkspace'),
      allowedEarlier: texts,
    }),
  ),
  changes: z.optional(z.looseObject({ ...fields(text, 'folder', 'diff'), protectedPaths: texts })),
  changeSetState: z.optional(z.enum([...CHANGE_SET_STATES, 'expired'])),
  previews: z.optional(objectSchema),
  ...fields(z.optional(flag), 'dryRun', 'isBrief'),
  access: objectSchema,
});

export const grant = schemaFor<RememberedGrant>(fields(text, 'id', 'skill', 'digest', 'kind', 'subject', 'by', 'at'));

export const COMPONENT_SCHEMAS = {
  Envelope: envelope,
  Pending: pendingCall,
  Skill: skill,
  Execution: execution,
  Approval: approval,
};
