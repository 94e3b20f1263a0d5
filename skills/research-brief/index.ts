/** The entry point of research-brief: calls three other skills to search the web and summarize the top pages. */

interface Input {
  query: string;
  pages?: number;
  sentences?: number;
}

type CallError = { code: string; message: string; hint: string };
type Envelope<Data> = { data: Data; error: null } | { data: unknown; error: CallError };
type SearchResult = { title: string; url: string };
type Source = SearchResult & { summary: string };
type Failure = { url: string; skill: string; code: string; message: string };

/** The parts of each called skill's result that are used here. */
interface SkillResults {
  'web-search': { results: SearchResult[]; failedEngines: string[] };
  'page-fetch': { url: string; title: string | null; text: string };
  summarize: { summary: string };
}

interface Context {
  /** Calls another skill. It never rejects: a failure is reported in the envelope. */
  call<Name extends keyof SkillResults>(name: Name, input: object): Promise<Envelope<SkillResults[Name]>>;
}

async function summarizePage({ title, url }: SearchResult, sentences: number, ctx: Context): Promise<Source | Failure> {
  const failure = (skill: string, { code, message }: CallError) => ({ url, skill, code, message });
  const page = await ctx.call('page-fetch', { url });
  if (page.error) return failure('page-fetch', page.error);
  const summarized = await ctx.call('summarize', { text: page.data.text, sentences });
  if (summarized.error) return failure('summarize', summarized.error);
  return { title: page.data.title ?? title, url: page.data.url, summary: summarized.data.summary };
}

export default async function research({ query, pages = 3, sentences = 2 }: Input, ctx: Context) {
  const search = await ctx.call('web-search', { query, limit: pages });
  if (search.error) {
    const { code, message, hint } = search.error;
    throw Object.assign(new Error(`The search failed with ${code}: ${message} ${hint}`), { code });
  }

  const { results, failedEngines } = search.data;
  const outcomes = await Promise.all(results.map((result) => summarizePage(result, sentences, ctx)));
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
