/** The options and the report of an evaluation, and the calculation of the report's rates. */
import type { ErrorCode } from '../../errors.ts';
import type { ToolboxOptions } from '../types.ts';

export interface EvalOptions extends Pick<ToolboxOptions, 'only' | 'files' | 'maxTools'> {
  /** The base URL of an OpenAI-compatible API. If set, `model` chooses the skills instead of the built-in search. */
  endpoint?: string;
  model?: string;
  /** The API key, sent as a bearer token. */
  key?: string;
  /** Run the chosen skills for real, subject to the policy and its approvals. */
  run?: boolean;
  signal?: AbortSignal;
}

export interface CaseReport {
  line: number;
  request: string;
  /** The acceptable skills. Empty if the request should reach no skill. */
  expected: string[];
  /** The first skill that was called. */
  chosen: string | null;
  right: boolean;
  /** The skill calls that were actually made. */
  calls: { skill: string; code: ErrorCode | null; ran: boolean; executionId: string | null }[];
  /** Whether the case's `result` and `answer` were met. Null if that was not measured. */
  completed: boolean | null;
  /** Why the case was not completed. */
  problems: string[];
}

/** `rate` is `count / of`, or null if `of` is 0. */
export interface Rate {
  rate: number | null;
  count: number;
  of: number;
}

export interface EvalReport {
  /** Null for the built-in search. */
  model: string | null;
  /** Whether any skill's code has run. */
  ranSkills: boolean;
  rates: Record<'rightSkill' | 'call' | 'falseCall' | 'success' | 'completion', Rate>;
  /** The number of calls that needed an approval. They are excluded from the success and completion rates. */
  awaitingApproval: number;
  /** Wrong choices, the most frequent first. Null means no skill. */
  confusions: { expected: string | null; chosen: string | null; count: number }[];
  cases: CaseReport[];
}

export const awaitsApproval = ({ code }: CaseReport['calls'][number]): boolean => code === 'APPROVAL_REQUIRED';

function computeRate<Item>(items: Item[], predicate: (item: Item) => unknown): Rate {
  const [count, of] = [items.filter(predicate).length, items.length];
  return { rate: of > 0 ? count / of : null, count, of };
}

function findConfusions(cases: CaseReport[]): EvalReport['confusions'] {
  const pairs = cases.flatMap(({ right, expected, chosen }) =>
    right ? [] : { expected: expected[0] ?? null, chosen },
  );
  const groups = Map.groupBy(pairs, (pair) => JSON.stringify(pair));
  return [...groups.values()]
    .flatMap((group) => group.slice(0, 1).map((pair) => ({ ...pair, count: group.length })))
    .sort((a, b) => b.count - a.count);
}

export function scoreCases(cases: CaseReport[], model: string | null): EvalReport {
  const calls = cases.flatMap(({ calls }) => calls);
  const { needing = [], idle = [] } = Object.groupBy(cases, ({ expected }) => (expected[0] ? 'needing' : 'idle'));
  const decided = calls.filter((call) => !awaitsApproval(call));
  const checked = cases.filter(({ completed }) => completed !== null);
  return {
    model,
    ranSkills: calls.some(({ ran }) => ran),
    rates: {
      rightSkill: computeRate(cases, ({ right }) => right),
      call: computeRate(needing, ({ chosen }) => chosen),
      falseCall: computeRate(idle, ({ chosen }) => chosen),
      success: computeRate(decided, ({ code }) => code === null),
      completion: computeRate(checked, ({ completed }) => completed),
    },
    awaitingApproval: calls.length - decided.length,
    confusions: findConfusions(cases),
    cases,
  };
}
