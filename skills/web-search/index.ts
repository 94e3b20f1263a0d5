/** The entry point of web-search: sends the query to the SearXNG server named in `SEARXNG_URL`. */
import { parseSearchResponse } from './response.ts';

interface Input {
  query: string;
  limit?: number;
  page?: number;
  language?: string;
  category?: string;
  timeRange?: string;
}

/** Only the operator chooses the server. A caller who could choose it could send queries to any allowed host. */
function searchUrl(): URL {
  const { SEARXNG_URL } = process.env;
  if (!SEARXNG_URL || !/^https?:\/\//i.test(SEARXNG_URL) || !URL.canParse(SEARXNG_URL)) {
    throw new Error(
      `SEARXNG_URL is ${SEARXNG_URL ? 'not an http or https URL' : 'not set'}. The operator sets it to a SearXNG ` +
        `server's address, with "env" in a policy rule or with --env, and allows that host.`,
    );
  }
  const url = new URL(SEARXNG_URL);
  url.pathname = url.pathname.replace(/(?:\/search)?\/?$/, '/search');
  return url;
}

export default async function search({ query, limit = 10, page, language, category, timeRange }: Input) {
  const url = searchUrl();
  const fields = { q: query, format: 'json', pageno: page, language, categories: category, time_range: timeRange };
  for (const [name, value] of Object.entries(fields))
    if (value !== undefined) url.searchParams.set(name, String(value));

  const response = await fetch(url, { headers: { accept: 'application/json' } });
  if (!response.ok) {
    const advice =
      response.status === 403 ? ' SearXNG does that unless "json" is in search.formats in its settings.' : '';
    throw new Error(`${url.host} answered HTTP ${response.status}.${advice}`);
  }
  const answer = parseSearchResponse(await response.text());
  if (!answer) throw new Error(`${url.host} did not answer with SearXNG's JSON. Check SEARXNG_URL.`);
  return { query, ...answer, results: answer.results.slice(0, limit) };
}
