/** The library's `review` and `reviewAll`. */
import * as z from 'zod/mini';
import { createChatClient } from '../agent/eval/chat-client.ts';
import { pluralize } from '../display-text.ts';
import { invalidInput } from '../errors.ts';
import { requireText } from '../operations/validation.ts';
import type { ReportOptions } from '../review/options.ts';
import type { Coverage, Review } from '../review/report.ts';
import { getDefaultPolicy, reviewTargets } from '../review/review-targets.ts';
import { openSources } from '../review/sources.ts';
import { type ExecOptions, execOptionSchemas, validateOptions } from '../runtime/call.ts';
import { functionSchema } from '../runtime/sandbox-options.ts';
import type { RuntimeScope } from './runtime-scope.ts';

const CALL_OPTIONS = [
  ...(['input', 'args', 'stdin', 'files', 'outDir', 'root', 'backend', 'approve'] as const),
  ...(['allowHosts', 'secrets', 'env', 'limits', 'signal'] as const),
];

export interface ReviewOptions extends ReportOptions, Pick<ExecOptions, (typeof CALL_OPTIONS)[number]> {
  /**
   * `simulated`, the default, runs the skill against decoys and a simulated network. `static` only reads it. `live`
   * observes one ordinary call, with the real network, secrets and approvals.
   */
  mode?: Coverage['mode'];
  /** Shell commands to run in order, instead of the documented ones. */
  commands?: string[];
  /** Also sends the skill's instructions to a model at this OpenAI-compatible API. */
  judge?: { endpoint: string; model: string; key?: string };
}

const text = z.string().check(z.minLength(1));
const optionSchemas = {
  mode: z.enum(['simulated', 'static', 'live']),
  commands: z.array(execOptionSchemas.command),
  judge: z.strictObject({ endpoint: text, model: text, key: z.optional(z.string()) }),
  path: text,
  ref: text,
  against: text,
  accepted: text,
  accept: z.array(text),
  reason: z.string(),
  draftPolicy: text,
  onProgress: functionSchema,
  ...Object.fromEntries(CALL_OPTIONS.map((name) => [name, execOptionSchemas[name]])),
};

/** With `expectsOne`, a source with several skills is refused before any of them is reviewed. */
export async function reviewAll(
  scope: RuntimeScope,
  sources: string | string[],
  options: ReviewOptions = {},
  expectsOne = false,
): Promise<Review[]> {
  validateOptions(optionSchemas, options, 'review(source, options)');
  const paths = [sources].flat().map((source) => requireText(source, 'A source'));
  const { mode = 'simulated', commands, judge: api } = options;
  if (paths.length === 0) throw invalidInput('There is nothing to review.', 'Give at least one source.');
  if (mode === 'static' && options.draftPolicy)
    throw invalidInput('A policy can be drafted only from runs.', 'Leave out `mode` or `draftPolicy`.');

  const defaultPolicy = scope.hasPolicy ? undefined : getDefaultPolicy(mode);
  return scope.run(defaultPolicy ? { policy: defaultPolicy } : undefined, options.signal, async (runtime, signal) => {
    const judge = api && { model: api.model, ...createChatClient(api.endpoint, { ...api, signal }) };
    await using opened = await openSources(paths, { ref: options.ref, subfolder: options.path, signal });
    const { targets } = opened;
    if (expectsOne && targets.length !== 1)
      throw invalidInput(
        `The source has ${pluralize(targets.length, 'skill')}.`,
        'Choose one with the option `path`, or call reviewAll().',
      );
    const callOptions = Object.fromEntries(CALL_OPTIONS.map((name) => [name, options[name]]));
    const request = { runtime, mode, commands, judge, options: { ...callOptions, signal } };
    return await reviewTargets(targets, request, options);
  });
}

export async function reviewOne(scope: RuntimeScope, source: string, options?: ReviewOptions): Promise<Review> {
  const [review] = await reviewAll(scope, requireText(source, 'The source'), options, true);
  return review as Review;
}
