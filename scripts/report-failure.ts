/** Prints why a script failed. A failure to clear up wraps the failure before it, which Node would not show. */
export function reportFailure(error: unknown): void {
  process.exitCode = 1;
  if (error instanceof SuppressedError) for (const one of [error.suppressed, error.error]) reportFailure(one);
  else console.error(error instanceof Error ? error.message : error);
}
