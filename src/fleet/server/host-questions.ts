/** Answers a worker's questions about unlisted hosts. */
import type { HostAnswer, HostQuestion } from '../../broker/host-questions.ts';
import { formatHostPattern } from '../../policy/hosts.ts';
import { decideIfApproved } from '../../policy/unlisted-hosts.ts';
import type { RunRequest } from '../../runtime/runner.ts';
import type { Link } from '../link.ts';
import type { ServerMessage } from '../messages.ts';

export class HostQuestionRelay {
  readonly #link: Link;
  readonly #request: RunRequest;
  readonly #waiting = new Map<number, AbortController>();

  constructor(link: Link, request: RunRequest) {
    this.#link = link;
    this.#request = request;
  }

  async answer(id: number, question: HostQuestion): Promise<void> {
    const gaveUp = new AbortController();
    this.#waiting.set(id, gaveUp);
    const { hosts } = this.#request.broker;
    const answer: HostAnswer =
      hosts && this.#isAskable(question) ? await hosts.ask(question, gaveUp.signal) : { kind: 'unasked' };
    this.#waiting.delete(id);
    this.#link.send({ type: 'host-answer', id, answer } satisfies ServerMessage);
  }

  abandon(id: number): void {
    this.#waiting.get(id)?.abort();
  }

  /** A compromised worker must not get a person to grant a wildcard, or a host that the policy rules out. */
  #isAskable({ name, method, path }: HostQuestion): boolean {
    // A deny entry may name only one of the two web ports.
    return ['https', 'http'].some((scheme) => {
      const request = { url: `${scheme}://${name}${path}`, method: method.replace('…', '') };
      const decision = decideIfApproved(this.#request.spec.policy.network, request);
      return decision !== undefined && formatHostPattern(decision.rule) === name;
    });
  }
}
