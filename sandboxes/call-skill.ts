export type Send = (url: string, init: { method: string; body?: string }) => Promise<{ json(): Promise<unknown> }>;

/** `ctx.call`, in either backend. The broker answers this address itself, and decides everything. */
export async function callSkill(send: Send, name: string, input: unknown): Promise<unknown> {
  const url = `http://skill-sandbox.invalid/calls/${encodeURIComponent(name)}`;
  return (await send(url, { method: 'POST', body: JSON.stringify(input) })).json();
}
