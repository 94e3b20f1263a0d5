interface Input {
  query: string;
  pages?: number;
  sentences?: number;
}

type Problem = { code: string; message: string; hint: string };
type Envelope<Data> = { data: Data; error: null } | { data: unknown; error: Problem };
type Hit = { title: string; url: string };
type Source = Hit & { summary: string };
type Failure = { url: string; skill: string; code: string; message: string };

/** As much of each answer as is used here. */
interface Answers {
  'web-search': { results: Hit[]; failedEngines: string[] };
  'page-fetch': { url: string; title: string | null; text: string };
  summarize: { summary: string };
}

interface Context {
  /** It never rejects: a failure is in the envelope. */
  call<Name extends keyof Answers>(name: Name, input: object): Promise<Envelope<Answers[Name]>>;
}

async function read({ title, url }: Hit, sentences: number, ctx: Context): Promise<Source | Failure> {
  const failure = (skill: string, { code, message }: Problem) => ({ url, skill, code, message });
  const page = await ctx.call('page-fetch', { url });
  if (page.error) return failure('page-fetch', page.error);
  const gist = await ctx.call('summarize', { text: page.data.text, sentences });
  if (gist.error) return failure('summarize', gist.error);
  return { title: page.data.title ?? title, url: page.data.url, summary: gist.data.summary };
}

export default async function research({ query, pages = 3, sentences = 2 }: Input, ctx: Context) {
  const search = await ctx.call('web-search', { query, limit: pages });
  if (search.error) {
    const { code, message, hint } = search.error;
    throw Object.assign(new Error(`The search failed with ${code}: ${message} ${hint}`), { code });
  }

  const { results, failedEngines } = search.data;
  const outcomes = await Promise.all(results.map((hit) => read(hit, sentences, ctx)));
  const sources = outcomes.filter((outcome) => 'summary' in outcome);
  const failed = outcomes.filter((outcome) => 'code' in outcome);
  if (failed.length > 0 && sources.length === 0) {
    const reasons = failed.map(({ url, code, message }) => `${url}: ${code}: ${message}`);
    throw Object.assign(new Error(['None of the pages could be used.', ...reasons].join('\n')), {
      code: 'PAGES_NOT_FOUND',
    });
  }
  const brief = sources.map(({ summary }, index) => `${summary} [${index + 1}]`).join('\n\n');
  return { query, brief, sources, failed, failedEngines };
}
