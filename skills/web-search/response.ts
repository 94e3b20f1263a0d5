/** Parses SearXNG's JSON response. Its fields vary by version and by search engine, so none is assumed to exist. */

const asArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const asObject = (value: unknown): Record<string, unknown> => Object(value);
const toText = (value: unknown): string =>
  typeof value === 'string' ? value.replace(/\s+/g, ' ').trim().slice(0, 1000).toWellFormed() : '';
const toTexts = (values: unknown[]): string[] => values.map(toText).filter(Boolean).slice(0, 20);

function tryParseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Returns undefined if `json` is not a search response. */
export function parseSearchResponse(json: string) {
  const { results, answers, suggestions, unresponsive_engines } = asObject(tryParseJson(json));
  if (!Array.isArray(results)) return undefined;
  const seen = new Set<string>();
  return {
    results: results.map(asObject).flatMap(({ url, title, content, publishedDate }) => {
      if (typeof url !== 'string' || !/^https?:\/\//i.test(url) || seen.has(url)) return [];
      seen.add(url);
      return { title: toText(title) || url, url, snippet: toText(content), published: toText(publishedDate) || null };
    }),
    answers: toTexts(asArray(answers).map((answer) => asObject(answer).answer ?? answer)),
    suggestions: toTexts(asArray(suggestions)),
    failedEngines: toTexts(asArray(unresponsive_engines).map((failure) => asArray(failure).join(': '))),
  };
}
