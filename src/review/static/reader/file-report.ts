/**
 * Collects the findings, coverage gaps, variables and secrets of one file. Locations are character offsets until
 * `toResponse` converts them to line numbers.
 */
import { abbreviateSecrets } from '../../../redaction.ts';
import { type CapabilityKind, compareBySeverity, type Rule, type Severity } from '../../report.ts';
import { READER_LIMITS } from '../limits.ts';
import type { ReadResponse, Snippet } from '../protocol.ts';

export interface Span {
  start: number;
  end: number;
}

export interface PendingFinding {
  message: string;
  span?: Span;
  /** Defaults to the rule's severity. */
  severity?: Severity;
  /** Defaults to the source text at `span`. */
  evidence?: string;
}

const { evidenceLength, findingsPerRuleAndFile, namesPerFile } = READER_LIMITS;

export class FileReport {
  readonly text: string;
  readonly #byRule = new Map<string, (PendingFinding & { severity: Severity })[]>();
  readonly #gaps = new Map<string, boolean>();
  readonly #variables = new Map<string, boolean>();
  readonly #secrets = new Set<string>();
  readonly #capabilities = new Map<string, { kind: CapabilityKind; name: string; span?: Span; methods: Set<string> }>();
  snippets: Snippet[] = [];
  hasMoreCommands = false;
  links: string[] = [];

  constructor(text: string) {
    this.text = text;
  }

  get hasGaps(): boolean {
    return this.#gaps.size > 0;
  }

  /** Keeps only the most severe findings of each rule, so that harmless matches cannot crowd out a serious one. */
  addFinding(rule: Rule, finding: PendingFinding): void {
    const existing = this.#byRule.get(rule.id) ?? [];
    const severity = finding.severity ?? rule.severity;
    if (existing.some((other) => other.severity === severity && this.#isSameLine(other.span, finding.span))) return;
    const sorted = [...existing, { ...finding, severity }].sort(compareBySeverity);
    this.#byRule.set(rule.id, sorted.slice(0, findingsPerRuleAndFile));
  }

  addGap(why: string, matters: boolean): void {
    this.#gaps.set(why, matters);
  }

  addVariable(name: string, hasDefault: boolean): void {
    if (/^[A-Za-z_]\w{0,127}$/.test(name)) this.#variables.set(name, hasDefault && this.#variables.get(name) !== false);
  }

  addCapability(kind: CapabilityKind, name: string, span?: Span, methods: string[] = []): void {
    const key = `${kind} ${name}`;
    if (this.#capabilities.size < namesPerFile && !this.#capabilities.has(key))
      this.#capabilities.set(key, { kind, name, span, methods: new Set() });
    for (const method of methods) this.#capabilities.get(key)?.methods.add(method);
  }

  /** Registers a secret for redaction. Returns false if there are too many; the caller must then not show it. */
  addSecret(value: string): boolean {
    if (this.#secrets.size < namesPerFile) this.#secrets.add(value);
    return this.#secrets.has(value);
  }

  /** Call this before truncating a text, because half of a secret would no longer be recognized. */
  redact(text: string): string {
    return abbreviateSecrets(text, this.#secrets, '********');
  }

  lineAt(offset: number): number {
    let line = 1;
    for (let pos = this.text.indexOf('\n'); pos !== -1 && pos < offset; pos = this.text.indexOf('\n', pos + 1)) line++;
    return line;
  }

  toResponse(isLast: boolean): ReadResponse {
    const findings = [...this.#byRule].flatMap(([rule, pending]) =>
      pending.map(({ severity, message, span, evidence }) => ({
        rule,
        severity,
        message: message.slice(0, 300),
        evidence: this.#formatEvidence(evidence ?? this.text.slice(span?.start, span?.end)),
        line: span && this.lineAt(span.start),
      })),
    );
    return {
      findings,
      gaps: [...this.#gaps].map(([why, matters]) => ({ why, matters })),
      variables: [...this.#variables].slice(0, namesPerFile).map(([name, hasDefault]) => ({ name, hasDefault })),
      capabilities: Array.from(this.#capabilities.values(), ({ kind, name, span, methods }) => ({
        kind,
        ...(methods.size > 0 && { methods: [...methods].sort() }),
        name: this.#formatEvidence(name),
        line: span && this.lineAt(span.start),
      })),
      snippets: this.snippets,
      hasMoreCommands: this.hasMoreCommands,
      links: this.links,
      secrets: [...this.#secrets],
      isLast,
    };
  }

  #isSameLine(a?: Span, b?: Span): boolean {
    if (!a || !b) return false;
    const lineEnd = this.text.indexOf('\n', Math.min(a.start, b.start));
    return lineEnd === -1 || lineEnd >= Math.max(a.start, b.start);
  }

  #formatEvidence(evidence: string): string {
    const shown = this.redact(evidence.trim().slice(0, 128 * evidenceLength));
    return (shown.length > evidenceLength ? `${shown.slice(0, evidenceLength - 1)}…` : shown).toWellFormed();
  }
}

export const spanOf = (match: RegExpExecArray): Span => ({ start: match.index, end: match.index + match[0].length });
