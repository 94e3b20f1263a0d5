/** Re-exports a packaged copy of Node's `util.inspect`. It is large, so others load it through `lazy`. */
import extracted from 'node-inspect-extracted';

type Formatter = Pick<typeof import('node:util'), 'format' | 'formatWithOptions' | 'inspect'>;

export const { format, formatWithOptions, inspect, getStringWidth } = extracted as unknown as Formatter & {
  getStringWidth(text: string): number;
};
