/** Owns what outlives a call, admits calls, and sees to it that each ends in exactly one envelope. */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { Backends } from '../backends/backends.ts';
import type { PoolOptions } from '../backends/isolate/pool.ts';
import { sweepAbandoned } from '../broker/files/store.ts';
import { Journal } from '../broker/journal.ts';
import { causeOf, SandboxError } from '../errors.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { loadPolicy } from '../policy/load.ts';
import { SkillLoader } from '../skill/loader.ts';
import { asCalledBy, type Skill } from '../skill/skill.ts';
import { blankMeta, type Envelope, toEnvelope } from './envelope.ts';
import type { Result } from './normalize.ts';
import { type DoorOptions, type ExecOptions, parseCall } from './options.ts';
import { type Execution, type Host, runCall } from './pipeline.ts';
import { parseSetup, type SandboxOptions } from './setup.ts';

const canceled = (why: string) =>
  new SandboxError('CANCELED', `The call was canceled: ${why}.`, 'The skill may have done part of its work.');

function asResult(error: unknown): Result {
  if (error instanceof SandboxError) return { data: null, error };
  return {
    data: null,
    error: new SandboxError(
      'INTERNAL',
      `The sandbox itself failed: ${causeOf(error)}`,
      'Run `sandbox doctor`. If it finds nothing, report this as a bug.',
    ),
  };
}

function seal({ data, error, skillCode }: Result, { meta, journal, idempotent }: Execution): Envelope {
  const { redact } = journal;
  const files = meta.files.map((file) => ({ ...file, path: redact(file.path) }));
  const redacted =
    error && new SandboxError(error.code, redact(error.message), redact(error.hint), redact(error.details));
  const whole = { ...meta, files, denials: redact([...journal.denials]), warnings: redact([...journal.warnings]) };
  return toEnvelope({ data: redact(data), error: redacted, skillCode: redact(skillCode) }, whole, idempotent);
}

export class Runtime {
  readonly #host: Host;
  readonly #onEvent: SandboxOptions['onEvent'];
  readonly #capacity: number;
  readonly #active = new Map<AbortController, Promise<unknown>>();
  readonly #swept = sweepAbandoned();
  #isClosed = false;

  constructor(options: SandboxOptions, pooling: Omit<PoolOptions, 'size'>) {
    const { policy, skills, onApproval, onEvent, workers, queue } = parseSetup(options);
    this.#host = {
      policy: loadPolicy(policy),
      loader: new SkillLoader(),
      skillFolders: skills,
      backends: new Backends({ ...pooling, size: workers }),
      approver: onApproval,
    };
    this.#host.backends.warm(this.#host.policy.settings);
    this.#onEvent = onEvent;
    this.#capacity = workers + queue;
  }

  /** Never rejects. */
  async exec(target: string, options: ExecOptions = {}, door: DoorOptions = {}): Promise<Envelope> {
    const startedAt = performance.now();
    const meta = blankMeta(randomUUID());
    const journal = new Journal(meta.executionId, this.#listenerFor(door));
    const controller = new AbortController();
    const execution = { meta, journal, signal: controller.signal, idempotent: false };
    journal.emit({ type: 'call.started', target });

    const running = this.#admit(target, options, door, execution, controller).catch(asResult);
    this.#active.set(controller, running);
    const result = await running;
    this.#active.delete(controller);

    meta.durationMs = Math.round((performance.now() - startedAt) * 100) / 100;
    const envelope = seal(result, execution);
    journal.emit({
      type: 'call.ended',
      status: envelope.status,
      code: envelope.error?.code ?? null,
      durationMs: meta.durationMs,
    });
    return envelope;
  }

  /** The skill and the policy that a call would have. Nothing runs. */
  async inspect(target: string, options: ExecOptions): Promise<{ skill: Skill; policy: EffectivePolicy }> {
    const { root, grants } = parseCall(target, options, {});
    const skill = await this.#host.loader.load(target, root);
    return { skill, policy: resolvePolicy(this.#host.policy, asCalledBy(skill, target), grants) };
  }

  /** Cancels the calls that are under way, and returns once no process or folder is left. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const controller of this.#active.keys()) controller.abort(canceled('the sandbox was closed'));
    await Promise.all(this.#active.values());
    await Promise.all([this.#host.backends.close(), this.#swept]);
  }

  #listenerFor({ study }: DoorOptions): SandboxOptions['onEvent'] {
    if (!study) return this.#onEvent;
    return (event) => {
      study.onEvent(event);
      return this.#onEvent?.(event);
    };
  }

  async #admit(
    target: string,
    options: ExecOptions,
    door: DoorOptions,
    execution: Execution,
    controller: AbortController,
  ): Promise<Result> {
    if (this.#isClosed)
      throw new SandboxError(
        'BACKEND_UNAVAILABLE',
        'This sandbox has been closed.',
        'Make another with createSandbox().',
      );
    if (this.#active.size >= this.#capacity) {
      throw new SandboxError(
        'OVERLOADED',
        `${this.#capacity} calls are running or waiting already. Nothing was run.`,
        'Call again shortly.',
      );
    }
    const call = parseCall(target, options, door);
    const cancel = () => controller.abort(canceled('its caller asked for that'));
    if (options.signal?.aborted) cancel();
    controller.signal.throwIfAborted();
    using _listener = options.signal && addAbortListener(options.signal, cancel);
    return await runCall(this.#host, call, execution);
  }
}
