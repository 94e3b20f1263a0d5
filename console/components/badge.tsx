/** A colored label for a state, tier or verdict. */

export type Tone = 'success' | 'warning' | 'error' | 'info' | 'neutral';

const WORDS_BY_TONE: Partial<Record<Tone, string[]>> = {
  success: ['succeeded', 'approved', 'visible', 'active', 'no-findings'],
  warning: ['pending', 'degraded', 'write', 'canary', 'caution', 'incomplete', 'medium'],
  error: ['failed', 'denied', 'dangerous', 'unhealthy', 'high', 'critical'],
  info: ['running'],
};

export const toneOf = (word: string): Tone =>
  (['success', 'warning', 'error', 'info'] as const).find((tone) => WORDS_BY_TONE[tone]?.includes(word)) ?? 'neutral';

/** The text is not escaped like `Text`, so it must not come from a skill or a caller. */
export const Badge = ({ of, tone = toneOf(of) }: { of: string; tone?: Tone }) => (
  <span class={`badge ${tone}`}>{of}</span>
);
