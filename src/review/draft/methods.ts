/**
 * Finds the HTTP methods that a run may have gone on to use with a host, had it been given real responses. A flow that
 * a simulated response cuts short need not fail: it may just find nothing to do.
 */
import { listScripts } from '../../skill/skill.ts';
import { MB } from '../../units.ts';
import type { DraftSubject } from './subject.ts';

const MAX_SEARCHED_SCRIPTS = 200;
/** A method's name, or a call of it on something that is named like an HTTP client. */
const METHOD_IN_CODE =
  /\b(POST|PUT|PATCH|DELETE)\b|['"](post|put|patch)['"]|(?:[Cc]lient|[Ss]ession|requests|httpx?|axios|api)\.(post|put|patch|delete)\(/g;

/** Reading cannot always tell which host a method is for, as when a helper takes both as parameters. */
function findUnattributedMethods({ skill, review }: DraftSubject): string[] {
  const hosts = review.capabilities.filter(({ kind }) => kind === 'host');
  const attributed = hosts.flatMap(({ methods = [] }) => methods);
  const inCode = listScripts(skill)
    .slice(0, MAX_SEARCHED_SCRIPTS)
    .flatMap((path) => [
      ...(skill.snapshot.files.get(path)?.bytes.toString('latin1', 0, MB) ?? '').matchAll(METHOD_IN_CODE),
    ])
    .map(([, ...names]) => names.join('').toUpperCase());
  return [
    ...hosts.flatMap(({ name, source, methods = [] }) => (name === '*' && source === 'static' ? methods : [])),
    ...new Set(inCode.filter((method) => !attributed.includes(method))),
  ];
}

export function createMethodFinder(result: DraftSubject) {
  const unattributed = findUnattributedMethods(result);
  return (host: string, hasFailed: boolean): string[] => {
    const own = result.review.capabilities.filter(({ kind, name }) => kind === 'host' && name === host);
    const read = [...own.flatMap(({ source, methods = [] }) => (source === 'static' ? methods : [])), ...unattributed];
    // A library's requests are not in the skill's code. Only a failure is evidence enough to allow deleting.
    return hasFailed ? ['GET', 'POST', ...read] : read.filter((method) => method !== 'DELETE');
  };
}
