/** @type {(input: unknown, ctx: { call(name: string, input: unknown): Promise<object> }) => Promise<object>} */
export default async (input, ctx) => ({ inner: await ctx.call('unsafe', input) });
