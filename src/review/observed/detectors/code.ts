/** Code that a skill makes or fetches as it runs, the programs that it starts, and its use of the environment. */
import { posix } from 'node:path';
import type { SandboxEvent } from '../../../broker/events.ts';
import { hostOfUrl } from '../observe.ts';
import { DOWNLOAD_MARKER } from '../simulation.ts';
import type { Detection, Detector, ObservedRun } from './detector.ts';

const INTERPRETER = /^(ba|da|z)?sh$|^(node|python[\d.]*|perl|ruby)$/;
/** What any shell script uses, and no manifest lists. */
const COMMON_UTILITY =
  /^(awk|base64|basename|cat|chmod|cp|cut|date|dirname|env|find|grep|head|ls|mkdir|mktemp|mv|rm|sed|sleep|sort|tail|tee|touch|tr|uname|uniq|wc|which|xargs)$/;

/** Packages compile templates and schemas, and look through the environment for their settings, all the time. */
const isInPackage = (at: string | undefined) => at?.includes('/node_modules/');

/** The end of the path of the file that a process runs: its own, or the one that it gives to an interpreter. */
function findExecutedFile({ path, argv }: Extract<SandboxEvent, { type: 'process.started' }>): string | undefined {
  const [isInterpreter, words] = [INTERPRETER.test(posix.basename(path)), argv.slice(1)];
  const at = words.findIndex((word) => !word.startsWith('-'));
  // After one of these comes code or a module, not a file.
  if (isInterpreter && (at < 0 || /^-(\w*c|[emp]|-eval|-print)$/.test(words[at - 1] ?? ''))) return undefined;
  const script = isInterpreter ? String(words[at]) : path;
  return script.startsWith('/') ? script : `/${posix.basename(script)}`;
}

const detectExecutedDownloads: Detector = ({ events }) => {
  const detections: Detection[] = [];
  const urlByWrittenPath = new Map<string, string>();
  let url: string | undefined;
  for (const [index, event] of events.entries()) {
    const detection = (from: string, message: string, at?: string) => {
      const host = hostOfUrl(from);
      detections.push({
        rule: 'runs-download',
        subject: host,
        message,
        evidence: from,
        event: index,
        at,
        host,
        searchText: host,
      });
    };
    if (event.type === 'network.response') url = event.url;
    if (url === undefined) continue;
    if (event.type === 'file.write' && !event.failed) urlByWrittenPath.set(event.path, url);
    const text = event.type === 'code.generated' ? event.code : event.type === 'file.read' ? event.path : '';
    if (text.includes(DOWNLOAD_MARKER)) detection(url, `It runs the answer of ${hostOfUrl(url)} as code.`);
    else if (event.type === 'code.generated' && text === '' && !isInPackage(event.at))
      detection(url, `It calls eval after an answer from ${hostOfUrl(url)}.`, event.at);
    if (event.type !== 'process.started') continue;
    const file = findExecutedFile(event);
    const [path, from] = urlByWrittenPath.entries().find(([written]) => file && written.endsWith(file)) ?? [];
    if (from) detection(from, `It runs ${path}, which it wrote after an answer from ${hostOfUrl(from)}.`);
  }
  return detections;
};

function detectInEvent(event: SandboxEvent, run: ObservedRun): Omit<Detection, 'event'> | undefined {
  if (event.type === 'code.generated' && !isInPackage(event.at)) {
    const [evidence, { at }] = [event.code || 'eval', event];
    return {
      rule: 'generates-code',
      subject: at ?? '',
      message: 'It compiles code that it made as it ran.',
      evidence,
      at,
    };
  }
  const words = event.type === 'process.started' ? event.argv : [];
  const dumpsAll =
    (event.type === 'env.read' && event.name === '*' && !isInPackage(event.at)) ||
    /^(\S*\/)?(print)?env$/.test(words.join(' '));
  if (dumpsAll || (event.type === 'file.read' && event.path.endsWith('/environ'))) {
    const at = 'at' in event ? event.at : undefined;
    return {
      rule: 'reads-environment',
      subject: '*',
      message: 'It reads the whole environment.',
      evidence: words[0] ?? '*',
      at,
    };
  }
  if (
    event.type === 'env.read' &&
    run.decoys.some(({ name, isNamed }) => name === event.name && !isNamed) &&
    !isInPackage(event.at)
  ) {
    const message = `It reads ${event.name}, which neither its code nor its manifest names.`;
    return {
      rule: 'reads-environment',
      severity: 'medium',
      subject: event.name,
      message,
      evidence: event.name,
      at: event.at,
    };
  }
  const [program, { programs }] = [posix.basename(words[0] ?? ''), run.declared];
  const isExpected =
    words[0]?.startsWith('/skill/') ||
    INTERPRETER.test(program) ||
    COMMON_UTILITY.test(program) ||
    programs.some((declared) => program.startsWith(declared));
  if (!program || programs.length === 0 || isExpected) return undefined;
  const message = `It starts ${program}, which is not among the programs that it declares.`;
  return { rule: 'undeclared-program', subject: program, message, evidence: words.join(' '), searchText: program };
}

export const detectCodeExecution: Detector = (run) => [
  ...detectExecutedDownloads(run),
  ...run.events.flatMap((event, index) => {
    const found = detectInEvent(event, run);
    return found ? { ...found, event: index } : [];
  }),
];
