/** Prints why a script failed. An error during cleanup wraps the original error, which Node would not show. */
export function reportFailure(error: unknown): void {
  process.exitCode = 1;
  if (error instanceof SuppressedError) for (const one of [error.suppressed, error.error]) reportFailure(one);
  else console.error(error instanceof Error ? error.message : error);
}
