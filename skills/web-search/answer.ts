/** Reads SearXNG's JSON. Its fields vary with its version and with the engine behind each result, so none is assumed. */

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const fieldsOf = (value: unknown): Record<string, unknown> => Object(value);
const textOf = (value: unknown): string =>
  typeof value === 'string' ? value.replace(/\s+/g, ' ').trim().slice(0, 1000).toWellFormed() : '';
const textsOf = (values: unknown[]): string[] => values.map(textOf).filter(Boolean).slice(0, 20);

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Undefined if `json` is not a search's answer. */
export function readAnswer(json: string) {
  const { results, answers, suggestions, unresponsive_engines } = fieldsOf(parse(json));
  if (!Array.isArray(results)) return undefined;
  const seen = new Set<string>();
  return {
    results: results.map(fieldsOf).flatMap(({ url, title, content, publishedDate }) => {
      if (typeof url !== 'string' || !/^https?:\/\//i.test(url) || seen.has(url)) return [];
      seen.add(url);
      return { title: textOf(title) || url, url, snippet: textOf(content), published: textOf(publishedDate) || null };
    }),
    answers: textsOf(listOf(answers).map((answer) => fieldsOf(answer).answer ?? answer)),
    suggestions: textsOf(listOf(suggestions)),
    failedEngines: textsOf(listOf(unresponsive_engines).map((failure) => listOf(failure).join(': '))),
  };
}
