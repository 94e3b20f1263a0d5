export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'neutral';

const WORDS_BY_TONE: Partial<Record<Tone, string[]>> = {
  good: ['succeeded', 'approved', 'visible', 'active', 'no-findings'],
  warn: ['pending', 'degraded', 'write', 'canary', 'caution', 'incomplete', 'medium'],
  bad: ['failed', 'denied', 'dangerous', 'unhealthy', 'high', 'critical'],
  busy: ['running'],
};

export const toneOf = (word: string): Tone =>
  (['good', 'warn', 'bad', 'busy'] as const).find((tone) => WORDS_BY_TONE[tone]?.includes(word)) ?? 'neutral';

/** One of the sandbox's own words: a state, a tier, a verdict. */
export const Badge = ({ of, tone = toneOf(of) }: { of: string; tone?: Tone }) => (
  <span class={`badge ${tone}`}>{of}</span>
);
