/** The first signal cancels. Its handler is then gone, so a second ends the process at once. */
export function cancelOnSignals(reason?: Error): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(name, () => controller.abort(reason));
  return controller.signal;
}
