/** Reads and updates the `--accepted` file, which lists the findings that the operator has checked and accepts. */
import { existsSync, readFileSync } from 'node:fs';
import { type Document, isSeq } from 'yaml';
import * as z from 'zod/mini';
import { describeCause, invalidInput } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { describeYamlError, parseYaml, toBoundedValue } from '../yaml.ts';
import { writeAtomically } from './output-files.ts';
import { decideVerdict, type Review } from './report.ts';

const fileSchema = z.object({
  version: z.optional(z.literal('1')),
  accepted: z.union([
    z.literal(''),
    z.array(z.object({ id: z.string().check(z.regex(/^[\da-f]{12}$/i)), reason: z.optional(z.string()) })),
  ]),
});

export class AcceptedFindings {
  readonly #path: string;
  readonly #document: Document;
  readonly #reasons = new Map<string, string>();

  /** Throws if the file is invalid, or if it is missing and `allowMissing` is false. */
  constructor(path: string, allowMissing: boolean) {
    this.#path = path;
    try {
      const bytes = allowMissing && !existsSync(path) ? Buffer.alloc(0) : readFileSync(path);
      if (bytes.length > HARD_LIMITS.policyBytes) throw new Error('it is too large');
      const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
      // The failsafe schema keeps every value a string, because an id may look like a number.
      const options = { schema: 'failsafe', prettyErrors: false };
      this.#document = parseYaml(text.trim() ? text : 'version: 1\naccepted:\n', options);
      const [syntaxError] = this.#document.errors.map((error) => describeYamlError(text, error));
      if (syntaxError) throw new Error(`line ${syntaxError.line}: ${syntaxError.cause}`);
      const { data, error } = fileSchema.safeParse(toBoundedValue(this.#document, HARD_LIMITS.policyBytes));
      if (!data) throw new Error(`${error.issues[0]?.path.join('.') || 'its content'} is wrong`);
      for (const { id, reason = '' } of data.accepted || []) this.#reasons.set(id.toLowerCase(), reason);
    } catch (error) {
      const hint =
        'The file needs an "accepted" list of entries, each with a 12-digit id and a reason. Accepting a finding writes it.';
      throw invalidInput(`The accepted findings cannot be read from ${path}: ${describeCause(error)}.`, hint);
    }
  }

  /** Appends the findings with these ids to the file, preserving its other entries and comments. */
  record(ids: string[], reason: string, reviews: Review[]): void {
    const candidates = reviews.flatMap(({ skill, findings }) =>
      findings.map(({ id, rule, message }) => ({ id, skill, rule, message, reason })),
    );
    if (!isSeq(this.#document.get('accepted'))) this.#document.set('accepted', this.#document.createNode([]));
    for (const id of ids.map((rawId) => rawId.toLowerCase())) {
      if (this.#reasons.has(id)) continue;
      const entry = candidates.find((finding) => finding.id === id);
      const hint = 'Take the id from a review of the same code, with the same options.';
      if (!entry) throw invalidInput(`This review has no finding ${id}.`, hint);
      this.#document.addIn(['accepted'], entry);
      this.#reasons.set(entry.id, reason);
    }
    writeAtomically('The file of accepted findings', this.#path, this.#document.toString({ lineWidth: 0 }));
  }

  applyTo(review: Review): Review {
    const findings = review.findings.filter(({ id }) => !this.#reasons.has(id));
    const accepted = review.findings.flatMap((finding) => {
      const reason = this.#reasons.get(finding.id);
      return reason === undefined ? [] : { ...finding, reason };
    });
    return { ...review, findings, accepted, verdict: decideVerdict(findings, review.coverage.gaps) };
  }
}
