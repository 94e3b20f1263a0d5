declare global {
  interface JSON {
    rawJSON(text: string): object;
    isRawJSON(value: unknown): boolean;
  }
}

const keepLongNumbers = (_key: string, value: unknown, context?: { source: string }) =>
  context && typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER
    ? JSON.rawJSON(context.source)
    : value;

/** An id such as 12345678901234567890 does not survive being a number, and a program may read it as it was typed. */
export const parseExactly = (json: string): unknown =>
  JSON.parse(json, /\d{16}|\d[eE]/.test(json) ? keepLongNumbers : undefined);
