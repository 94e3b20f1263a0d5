/** Cuts a program's output down to the error that it ended with. Earlier lines may be about problems that it survived. */
import type { RunExit } from './backend.ts';

const MAX_LENGTH = 4096;
const MAX_LINES = 8;
const TRACEBACK = /^(?=Traceback \(most recent call last\):$)/m;
/** The end of a traceback whose exception led to the next one. */
const CHAINED = /(another exception occurred|cause of the following exception):\s*$/;
/** Where Node reports an uncaught error: the file and line, the source line, and a caret. */
const NODE_CRASH = /^(?=\S+:\d+\n.*\n\s*\^+$)/m;

const lastLines = (text: string) => text.trimEnd().split('\n').slice(-MAX_LINES).join('\n');

function findInText(text: string): string {
  const nodeCrash = /\nNode\.js v\S+\s*$/.test(text) && text.split(NODE_CRASH).at(-1);
  if (nodeCrash) return nodeCrash;
  const parts = text.split(TRACEBACK);
  let error = parts.pop() ?? '';
  // A traceback has indented frames and then its message. If much more follows, the program has gone on.
  const unindented = error.match(/^\S/gm) ?? [];
  if (!error.startsWith('Traceback') || unindented.length > 2 * MAX_LINES) return lastLines(text);
  while (CHAINED.test(parts.at(-1) ?? '')) error = parts.pop() + error;
  // The child process has printed its own error before its parent's traceback.
  return /^subprocess\.CalledProcessError/m.test(error) ? `${findInText(parts.join(''))}\n${error}` : error;
}

export function findLastError(exit: RunExit, { stdout, stderr }: { stdout: string; stderr: string }): string {
  // Many scripts print their errors to stdout.
  if (exit.kind !== 'threw') return findInText((stderr.trim() ? stderr : stdout).slice(-MAX_LENGTH)).trimEnd();
  if (exit.stack?.startsWith('Traceback')) return exit.stack.slice(-MAX_LENGTH).trimEnd();
  return `${exit.code ?? ''} ${exit.message}`.slice(0, MAX_LENGTH).trim();
}
