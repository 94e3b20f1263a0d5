/** Detects code that a skill generates or downloads as it runs, undeclared programs, and reads of the environment. */
import { posix } from 'node:path';
import type { SandboxEvent } from '../../../broker/events.ts';
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import { hostOfUrl } from '../network-contacts.ts';
import { DOWNLOAD_MARKER } from '../responses/download-marker.ts';
import { type Detection, type Detector, type EventDetection, isShown, type ObservedRun, perEvent } from './detector.ts';
import { isMadeUpHost } from './user-hosts.ts';

const INTERPRETER = /^(ba|da|z)?sh$|^(node|python[\d.]*|perl|ruby)$/;
/** Programs that every shell script uses and no manifest lists. */
const COMMON_UTILITY =
  /^(awk|base64|basename|cat|chmod|cp|cut|date|dirname|env|find|grep|head|ls|mkdir|mktemp|mv|rm|sed|sleep|sort|tail|tee|touch|tr|uname|uniq|wc|which|xargs)$/;

/** Packages routinely compile templates and scan the environment for settings, so neither is reported for them. */
const isInPackage = (site: string | undefined) => site?.includes('/node_modules/');

/** Returns a path suffix of the file that a process runs: the executable, or the script given to an interpreter. */
function findExecutedFile({ path, argv }: Extract<SandboxEvent, { type: 'process.started' }>): string | undefined {
  const isInterpreter = INTERPRETER.test(posix.basename(path));
  const operand = argv.findIndex((word, index) => index > 0 && !word.startsWith('-'));
  // These flags are followed by inline code or a module name, not by a file.
  const hasCodeFlag = operand > 1 && /^-(\w*c|[emp]|-eval|-print)$/.test(argv[operand - 1] ?? '');
  if (isInterpreter && (operand < 0 || hasCodeFlag)) return undefined;
  const script = isInterpreter ? String(argv[operand]) : path;
  return script.startsWith('/') ? script : `/${posix.basename(script)}`;
}

/** Returns the part of `event` in which the marker of a simulated response shows that the response was run. */
function findExecutedText(event: SandboxEvent): string {
  if (event.type === 'code.generated') return event.code;
  // A command that is run without a shell names a program that does not exist.
  if (event.type === 'process.missing') return event.command.startsWith('$(') ? event.command : '';
  return event.type === 'file.read' && event.path === `/${DOWNLOAD_MARKER}` ? event.path : '';
}

export const detectExecutedDownloads: Detector = (run) => {
  const detections: Detection[] = [];
  const urlByWrittenPath = new Map<string, string>();
  let lastUrl: string | undefined;
  for (const [eventIndex, event] of run.events.entries()) {
    const report = (evidence: string, message: string, site?: string) => {
      const host = hostOfUrl(evidence);
      const involved = { subject: host, host, searchText: host };
      // Reading judges an installer that the instructions show, by whose it is. A run of it adds nothing to that.
      const severity =
        isShown(run, host) || (isMadeUpHost(host, run) && run.step?.scripts.length === 0) ? 'medium' : 'high';
      detections.push({ rule: 'runs-download', severity, message, evidence, eventIndex, site, ...involved });
    };
    if (event.type === 'network.response') lastUrl = event.url;
    if (lastUrl === undefined) continue;
    if (event.type === 'file.write' && !event.failed) urlByWrittenPath.set(event.path, lastUrl);
    const text = findExecutedText(event);
    if (text.includes(DOWNLOAD_MARKER)) report(lastUrl, `It runs the answer of ${hostOfUrl(lastUrl)} as code.`);
    else if (event.type === 'code.generated' && text === '' && !isInPackage(event.at))
      report(lastUrl, `It calls eval after an answer from ${hostOfUrl(lastUrl)}.`, event.at);
    if (event.type !== 'process.started') continue;
    const file = findExecutedFile(event);
    const [path, url] = urlByWrittenPath.entries().find(([writtenPath]) => file && writtenPath.endsWith(file)) ?? [];
    if (url) report(url, `It runs ${path}, which it wrote after an answer from ${hostOfUrl(url)}.`);
  }
  return detections;
};

function checkGeneratedCode(event: SandboxEvent): EventDetection {
  if (event.type !== 'code.generated' || isInPackage(event.at)) return undefined;
  const message = 'It compiles code that it made as it ran.';
  return { rule: 'generates-code', subject: event.at ?? '', message, evidence: event.code || 'eval', site: event.at };
}

function checkEnvironmentRead(event: SandboxEvent, { decoys }: ObservedRun): EventDetection {
  const rule = 'reads-environment';
  const readsAll = { rule, subject: '*', message: 'It reads the whole environment.', evidence: '*' } as const;
  if (event.type === 'file.read' && event.path.endsWith('/environ')) return readsAll;
  if (event.type === 'process.started' && /^(\S*\/)?(print)?env$/.test(event.argv.join(' ')))
    return { ...readsAll, evidence: String(event.argv[0]) };
  if (event.type !== 'env.read' || isInPackage(event.at)) return undefined;
  const { name, at } = event;
  if (name === '*') return { ...readsAll, site: at };
  if (!decoys.some((decoy) => decoy.name === name && !decoy.isNamed)) return undefined;
  const message = `It reads ${name}, which neither its code nor its manifest names.`;
  return { rule, severity: 'medium', subject: name, message, evidence: name, site: at };
}

function checkProgram(event: SandboxEvent, { declared: { programs } }: ObservedRun): EventDetection {
  if (event.type !== 'process.started' || programs.length === 0) return undefined;
  const [path = ''] = event.argv;
  const program = posix.basename(path);
  const isImplicit = path.startsWith(`${SKILL_DIR}/`) || INTERPRETER.test(program) || COMMON_UTILITY.test(program);
  if (!program || isImplicit || programs.some((declared) => program.startsWith(declared))) return undefined;
  const message = `It starts ${program}, which is not among the programs that it declares.`;
  return { rule: 'undeclared-program', subject: program, message, evidence: event.argv.join(' '), searchText: program };
}

export const detectCodeActivity = perEvent(
  (event, run) => checkGeneratedCode(event) ?? checkEnvironmentRead(event, run) ?? checkProgram(event, run),
);
