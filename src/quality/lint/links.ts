/** Finds links in a skill's instructions that point to none of its files. */
import { posix } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import { formatNames, type LintProblem, problem } from './problem.ts';

const MAX_LINKS = 200;
/** The target after `[text](` or `[label]:`. Every quantifier is bounded, so that no input makes the search slow. */
const LINK = /(?:\]\(|^\[(?!\^)[^\]\n]{1,100}\]: )(?:<([^<>\n]{1,500})>|((?:[^\s()<]|\([^\s()]{0,50}\)){1,500}))/gm;
/** A URL, a path from the root, or a placeholder. */
const NON_LOCAL_TARGET = /^([a-z][a-z0-9+.-]*:|[/~])|[{}$*<[]|\.\.\.|…/i;

/** Removes code blocks and spans, because a link inside code is only an example. */
function stripCode(markdown: string): string {
  let open: string | undefined;
  const isProse = (line: string) => {
    const [, fence, info] = /^\s*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    if (!open) open = fence;
    else if (fence?.startsWith(open) && !info?.trim()) open = undefined;
    return !open && !fence;
  };
  return markdown
    .split('\n')
    .filter(isProse)
    .join('\n')
    .replace(/`[^`\n]*`/g, '');
}

/** `home` is the folder of `SKILL.md` among `paths`. */
export function* checkLinks(markdown: string, home: string, paths: string[]): Generator<LintProblem> {
  const targets = stripCode(markdown)
    .matchAll(LINK)
    .take(10 * MAX_LINKS)
    .map(([, bracketed, bare = '']) => (bracketed ?? bare).replace(/^\{baseDir\}\/|[#?].*/g, ''))
    // A lone word, as in [title](url), is a placeholder too.
    .filter((target) => /[./]/.test(target) && !NON_LOCAL_TARGET.test(target));
  const missing = [...new Set(targets)].slice(0, MAX_LINKS).filter((target) => {
    const wanted = posix.join(home, percentDecoded(target), '.');
    const dirPrefix = `${wanted}/`;
    return wanted !== '.' && !paths.some((path) => path === wanted || path.startsWith(dirPrefix));
  });
  if (missing.length > 0) {
    const hint = "Give paths below the skill's folder, in the right letter case. Dot-files are not carried.";
    yield problem('link', `SKILL.md links to what is not among the skill's files: ${formatNames(missing)}.`, hint);
  }
}
