/** A colored label for a state, tier or verdict. */

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'neutral';

const WORDS_BY_TONE: Partial<Record<Tone, string[]>> = {
  good: ['succeeded', 'approved', 'visible', 'active', 'no-findings'],
  warn: ['pending', 'degraded', 'write', 'canary', 'caution', 'incomplete', 'medium'],
  bad: ['failed', 'denied', 'dangerous', 'unhealthy', 'high', 'critical'],
  busy: ['running'],
};

export const toneOf = (word: string): Tone =>
  (['good', 'warn', 'bad', 'busy'] as const).find((tone) => WORDS_BY_TONE[tone]?.includes(word)) ?? 'neutral';

/** The text is not escaped like `Text`, so it must not come from a skill or a caller. */
export const Badge = ({ of, tone = toneOf(of) }: { of: string; tone?: Tone }) => (
  <span class={`badge ${tone}`}>{of}</span>
);
