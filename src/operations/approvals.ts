/** Lists, approves and denies the requests in the approval queue. */
import { join } from 'node:path';
import * as z from 'zod/mini';
import { rememberGrants } from '../approvals/grants.ts';
import { type Previews, toExcerpt } from '../approvals/previews.ts';
import type { ApprovalSubject, RequestedChanges } from '../approvals/request.ts';
import type { ChangeSetState } from '../broker/envelope.ts';
import type { ApprovalKind } from '../broker/events.ts';
import { getErrorMessage, invalidInput, SandboxError } from '../errors.ts';
import { parseExactly } from '../json.ts';
import { formatHostPattern, parseHostPattern } from '../policy/hosts.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import { isInScope } from '../runtime/resolve.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import type { ApprovalAnswer, ApprovalState, RememberedGrant, StoredApproval } from '../store/approvals.ts';
import { APPROVAL_STATES } from '../store/approvals.ts';
import { createChangeOperations } from './changes.ts';
import type { ActorOptions } from './validation.ts';
import {
  actorName,
  actorShape,
  limitSchema,
  normalizeSkillName,
  notFound,
  reasonSchema,
  resolveId,
} from './validation.ts';

export interface Approval extends ApprovalSubject {
  id: string;
  state: ApprovalState;
  /** `kinds` are the approvals that the call needs, and `lacking` are those not yet given. */
  kinds: ApprovalKind[];
  lacking: ApprovalKind[];
  /** One of the two people who approve a dangerous call must have one of these roles. */
  roles: string[];
  answers: ApprovalAnswer[];
  /** The first 200 characters of the command, arguments, input, stdin and file names. */
  excerpt: string;
  /** The start of stdin and of each file. `list` omits this. */
  previews?: Previews;
  /** For the kind `files`: what has become of the change set, which can also be applied without an answer. */
  changeSetState?: ChangeSetState | 'expired';
  /** Set when `list` omits a large input, arguments, files and diff. `show` returns them. */
  isBrief?: true;
  /** The execution that consumed the approval. `executionId` is the execution that requested it. */
  spentBy: string | null;
  createdAt: string;
  expiresAt: string;
}

export interface AnswerOptions extends ActorOptions {
  reason?: string;
  /**
   * The roles of `by`, for programs that authenticate their users. If set, a dangerous call needs two people, of whom
   * either has one of the policy's roles. If not set, `by` is the operator, who may give both approvals.
   */
  roles?: string[];
}

export interface ApproveOptions extends AnswerOptions {
  /** For the kind `host`: allows the host in all later calls of the skill's digest, and not only in one repeat. */
  always?: boolean;
}

export interface ApprovalFilter {
  /** Default: `pending`. */
  state?: ApprovalState | 'all';
  caller?: string;
  /** Only requests for skills whose names match one of these globs. */
  only?: string[];
  ids?: string[];
  /** Only requests older than the one with this id. */
  before?: string;
  /** Only requests newer than the one with this id. */
  after?: string;
}

export interface Approvals {
  /** By default, returns the newest 100 pending requests, newest first. */
  list(filter?: ApprovalFilter & { limit?: number; order?: 'newest' | 'oldest' }): Promise<Approval[]>;
  count(filter?: ApprovalFilter): Promise<number>;
  show(id: string): Promise<Approval>;
  /** Gives all missing approvals, except that `dangerous` takes a second call. For `files`, it applies the changes. */
  approve(id: string, options?: ApproveOptions): Promise<Approval>;
  /** Denies a pending request, or revokes an approval that has not been consumed. */
  deny(id: string, options?: AnswerOptions): Promise<Approval>;
  /** Returns the remembered grants, which apply to all later calls of a skill's digest. */
  remembered(): Promise<RememberedGrant[]>;
  /** Removes the remembered grant with this id. */
  revoke(id: string): Promise<RememberedGrant>;
  /** Removes a skill's remembered grants, or only those for `host`, and returns how many were removed. */
  forget(skillOrDigest: string, options?: { host?: string }): Promise<number>;
}

const hasRole = (approval: Approval, roles: string[] | undefined): boolean =>
  !roles || roles.some((role) => approval.roles.includes(role));

/** Throws unless `by` may give these kinds of approval. `roles` is undefined for the local operator. */
function assertMayApprove(approval: Approval, kinds: ApprovalKind[], by: string, roles: string[] | undefined): void {
  const deny = (reason: string) =>
    new SandboxError('PERMISSION_DENIED', `${by} cannot approve this call: ${reason}.`, 'Ask someone else.');
  if (by === approval.caller) throw deny('it is their own');
  if (!roles || !kinds.includes('dangerous')) return;
  if (approval.answers.some((answer) => answer.by === by)) throw deny('the second approval needs a second person');
  if (!hasRole(approval, roles) && !approval.answers.some((answer) => answer.hasRole))
    throw deny(`the second approval needs the role ${approval.roles.join(' or ')}`);
}

export const unknownGrantError = () =>
  new SandboxError('NOT_FOUND', 'There is no such grant.', 'It may have been revoked already.');

function alreadyClosedError({ id, state }: Approval): SandboxError {
  if (state === 'expired')
    return new SandboxError('APPROVAL_DENIED', `The approval ${id} is expired.`, 'The caller can repeat the call.');
  return new SandboxError('APPROVAL_DENIED', `The approval ${id} is ${state} already.`, 'It needs no further answer.');
}

/** One `approve` gives all missing approvals, except that `dangerous` is always given last and on its own. */
function nextKinds({ lacking }: Approval): ApprovalKind[] {
  const ordinary = lacking.filter((kind) => kind !== 'dangerous');
  return ordinary.length > 0 ? ordinary : lacking;
}

/** Returns the ways in which a grant that covers this host can be stored. One with no port covers 80 and 443. */
function listHostSpellings(text: string): string[] {
  try {
    const { host, port } = parseHostPattern(text);
    const ports = port === 80 || port === 443 ? [port, undefined] : [port];
    return ports.map((one) => formatHostPattern({ host, port: one }));
  } catch (error) {
    throw invalidInput(`${getErrorMessage(error)}.`, 'Name the host as the list of remembered approvals shows it.');
  }
}

export function createApprovalOperations(services: RuntimeServices): Approvals {
  const { store } = services;
  const { approvals, database } = store;
  function toApproval({ request, ...stored }: StoredApproval): Approval {
    const granted = stored.answers.flatMap(({ approved, kinds }) => (approved ? kinds : []));
    const lacking = stored.kinds.filter((kind) => !granted.includes(kind));
    const call = parseExactly(request) as ApprovalSubject & { roles: string[]; excerpt?: string };
    const changeSetState = call.changes && (services.changes.records.stateOf(call.executionId) ?? 'expired');
    const excerpt = call.excerpt ?? toExcerpt(call);
    return { ...stored, lacking, ...call, excerpt, ...(changeSetState && { changeSetState }) };
  }

  function find(id: string): StoredApproval {
    const found = approvals.get(resolveId(id, 'approval', approvals));
    if (!found) throw notFound('approval', id);
    return found;
  }

  function applyAnswer(approval: Approval, next: ApprovalState, { by, always }: ApprovalAnswer): void {
    const { id, skill, digest, kinds, host } = approval;
    const isRevocation = approval.state === 'approved';
    if (host) {
      // The answer is about the host alone. The call itself may still run, and the digest keeps its other grants.
      if (always) approvals.remember({ skill, digest, kind: 'host', by }, [host.name]);
      if (isRevocation && approval.answers.at(-1)?.always) approvals.forgetHost(digest, host.name);
      return;
    }
    if (next === 'denied') store.denials.addForApproval(id, approval.downloads);
    if (next === 'approved') rememberGrants(approvals, approval, kinds, by);
    if (isRevocation && kinds.some((kind) => kind === 'network' || kind === 'install')) approvals.forget(digest);
  }

  /** The skill has already run, so approving its changes applies the held set, which also closes the request. */
  async function applyChanges(approval: Approval, { folder, remembered }: RequestedChanges, options: AnswerOptions) {
    const { id, executionId, skill, digest, kinds } = approval;
    const by = actorName(options);
    assertMayApprove(approval, kinds, by, options.roles);
    await createChangeOperations(services).apply(executionId, { by, reason: options.reason });
    approvals.remember(
      { skill, digest, kind: 'files', by },
      remembered.map((name) => join(folder, name)),
    );
    return toApproval(find(id));
  }

  async function answer(id: string, approved: boolean, options: ApproveOptions = {}): Promise<Approval> {
    const shape = {
      ...actorShape,
      reason: reasonSchema,
      roles: z.array(labelSchema),
      ...(approved && { always: z.boolean() }),
    };
    validateOptions(shape, options, `${approved ? 'approve' : 'deny'}(id, options)`);
    const asked = toApproval(find(id));
    if (asked.changes && asked.state === 'pending' && approved && !options.always)
      return applyChanges(asked, asked.changes, options);
    // A denial must be recorded even when the disk is full.
    return database[approved ? 'durableTransaction' : 'urgentTransaction'](() => {
      const stored = find(id);
      const approval = toApproval(stored);
      const isRevocation = !approved && approval.state === 'approved';
      if (approval.state !== 'pending' && !isRevocation) throw alreadyClosedError(approval);
      if (options.always && !approval.host)
        throw invalidInput(
          `The approval ${approval.id} is not about a host, so it cannot be given for good.`,
          'Approve it without "always".',
        );
      const kinds = approved ? nextKinds(approval) : stored.kinds;
      const by = actorName(options);
      if (approved) assertMayApprove(approval, kinds, by, options.roles);
      const next = !approved ? 'denied' : kinds.length === approval.lacking.length ? 'approved' : 'pending';
      const at = new Date().toISOString();
      const given: ApprovalAnswer = { approved, kinds, by, at, reason: options.reason ?? null };
      if (options.always) given.always = true;
      if (approved && stored.kinds.includes('dangerous') && hasRole(approval, options.roles)) given.hasRole = true;
      approvals.answer(stored, given, next);
      applyAnswer(approval, next, given);
      return toApproval(find(stored.id));
    });
  }

  function select(filter: ApprovalFilter, usage: string, moreOptions = {}) {
    const [states, labels] = [z.enum([...APPROVAL_STATES, 'all']), z.array(labelSchema)];
    const shape = {
      state: states,
      caller: labelSchema,
      only: labels,
      ids: labels,
      before: labelSchema,
      after: labelSchema,
    };
    validateOptions({ ...shape, ...moreOptions }, filter, usage);
    const { state = 'pending', caller, only, ids } = filter;
    const [before, after] = [filter.before, filter.after].map((id) => id && find(id).id);
    const found = approvals.list({ state: state === 'all' ? undefined : state, caller, before, after, ids });
    return found.filter(({ skill }) => isInScope(only, skill));
  }

  return {
    async list(filter = {}) {
      const found = select(filter, 'list(filter)', { limit: limitSchema, order: z.enum(['newest', 'oldest']) });
      const page = (filter.order === 'oldest' ? found.reverse() : found).slice(0, filter.limit ?? 100);
      return page.flatMap(({ id }) => approvals.getBrief(id) ?? []).map(toApproval);
    },
    count: async (filter = {}) => select(filter, 'count(filter)').length,
    show: async (id) => toApproval(find(id)),
    approve: (id, options) => answer(id, true, options),
    deny: (id, options) => answer(id, false, options),
    remembered: async () => approvals.listRemembered(),
    async revoke(id) {
      const grant = approvals.listRemembered().find((one) => one.id === id);
      if (!grant) throw unknownGrantError();
      database.urgentTransaction(() => approvals.revoke(grant));
      return grant;
    },
    async forget(skillOrDigest, options = {}) {
      validateOptions({ host: z.string() }, options, 'forget(skill, options)');
      const name = normalizeSkillName(skillOrDigest);
      const hosts = options.host === undefined ? undefined : listHostSpellings(options.host);
      // A grant is stored with the name that its skill had then, which may have been qualified or not.
      const found = await services.catalog.lookUp(name);
      const entries = !found ? [] : 'candidates' in found ? found.candidates : 'kind' in found ? [found] : [];
      const digests = await Promise.all(entries.map((entry) => services.catalog.getDigest(entry)));
      const forget = (owner: string) =>
        hosts?.map((host) => approvals.forgetHost(owner, host)) ?? approvals.forget(owner);
      return database.urgentTransaction(() =>
        [name, ...digests].flatMap(forget).reduce((sum, count) => sum + count, 0),
      );
    },
  };
}
