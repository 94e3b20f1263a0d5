/** Reads how a container's run ended, and what would explain a failure. */

import { SandboxError } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import type { Run, RunEnding } from '../backend.ts';
import { UNAWAITED_WARNINGS } from '../function-end.ts';
import { detectLanguage } from '../language.ts';
import { inexactInputError, unserializableResultError } from '../value-errors.ts';
import { limitExceededError } from './limit-monitor.ts';
import { type EndRequest, type RunnerReport, runnerReport } from './protocol.ts';

/** The runner's reports, and what follows the last. It shares a process with the skill, so they may be anything. */
function parseReports(text: string): { isFunction: boolean; last?: RunnerReport; rest: string } {
  const [first = '', second = ''] = text.split('\n', 2);
  const parse = (line: string) => {
    try {
      return runnerReport.parse(parseJson(line));
    } catch {
      return undefined;
    }
  };
  const isFunction = parse(first)?.kind === 'function';
  return { isFunction, last: parse(isFunction ? second : first), rest: text.slice(first.length + second.length + 2) };
}

const stopped = (error: SandboxError): RunEnding => ({ kind: 'stopped', error });

export function toRunEnding(
  { over, exitCode }: EndRequest,
  reports: Buffer[],
  { policy: { limits }, script, broker }: Run,
): RunEnding {
  if (over) return stopped(limitExceededError(over, limits));
  const { isFunction, last, rest } = parseReports(Buffer.concat(reports).toString());
  switch (last?.kind) {
    case 'returned':
      if (exitCode !== 0) break;
      if (last.unawaited) broker.eventLog.warn(UNAWAITED_WARNINGS[last.unawaited]);
      return Buffer.byteLength(rest) > limits.output
        ? stopped(limitExceededError('output', limits))
        : { kind: 'returned', json: rest };
    case 'threw':
      return { ...last, inFunction: isFunction };
    case 'unserializable':
      return stopped(unserializableResultError(last.message));
    case 'inexact-input':
      return stopped(inexactInputError(last.message));
    case 'no-function':
      return stopped(
        new SandboxError(
          'INVALID_SKILL',
          `The manifest says "form: function", but ${script} has none to call.`,
          'Export one, or in Python define run(input).',
        ),
      );
  }
  return { kind: 'exited', exitCode };
}

/** A script may log an error, cope, and fail of something else. So where the order tells, only the last error counts. */
const MISSING_PATTERNS: [kind: 'pip' | 'npm' | 'program', pattern: RegExp][] = [
  ['pip', /No module named '?([\w.-]{1,100}).*\s*$/],
  // A library puts the error in its own words, below the traceback of the first.
  ['pip', /^.*\nModuleNotFoundError: No module named '([\w.-]{1,100})(?=.*\nImportError: [^\n]*\s*$)/s],
  ['npm', /Cannot find (?:module|package) '((?:@[\w.-]{1,100}\/)?\w[\w.-]{0,100})(?!.*\n\w*Error\b)/s],
  // As bash or the agent says it, then bash's `exec`, then dash.
  ['program', /(?:: line \d+|sh|^sandbox): ([\w.+-]{1,100}): command not found$/m],
  ['program', /: line \d+: exec: ([\w.+-]{1,100}): not found$/m],
  ['program', /(?:sh|\/[\w-]{1,100}): \d+: (?:exec: |eval: )?([\w.+-]{1,100}): not found$/m],
  ['program', /strace: (?:Can't stat|Cannot find executable) '([\w.+-]{1,100})'/],
  ['program', /env: .([\w.+-]{1,100}).: No such file/],
  ['program', /\bspawn(?:Sync)? ([\w.+-]{1,100}) ENOENT/],
  ['program', /in _execute_child\n.*\nFileNotFoundError: .*: '([\w.+-]{1,100})'\s*$/],
  // A script that catches that error leaves only its message, which could as well be about a file.
  ['program', /No such file or directory: '(soffice|libreoffice|ffmpeg|ffprobe|pandoc|pdfto[a-z]+|tesseract|gh|uv)'/],
];

const LONE_SCRIPT_HINT = 'The script came alone: if this is a file beside it, name its folder with --root. Otherwise: ';

function missingDependencyError(
  kind: 'pip' | 'npm' | 'program',
  name: string,
  isUninstalled: boolean,
  isLoneScript: boolean,
): SandboxError {
  const hint =
    kind === 'program'
      ? `Build an image that starts "FROM skill-sandbox:1" and installs it, and name that in the policy's container.image.`
      : isUninstalled
        ? "The skill's dependencies are not installed. Run `sandbox prepare` on the skill once, with the same policy, and call again."
        : `${isLoneScript ? LONE_SCRIPT_HINT : ''}Add the package that has it to the skill's ${kind === 'pip' ? 'requirements.txt' : 'package.json'}, or as "dependencies: {${kind}: [NAME]}" to the skill's rule in the policy. Then run \`sandbox prepare\` on the skill.`;
  const what = { pip: 'Python module', npm: 'package', program: 'program' }[kind];
  // Python names a part only where it has found the package.
  const why = kind === 'pip' && name.includes('.') ? ' Its package is, perhaps in too old a version.' : '';
  const message = `The ${what} ${name} is not in the container.${why}`;
  return new SandboxError('MISSING_DEPENDENCY', message, hint, { missing: name });
}

/** Should the run have failed, this is why, unless the broker knows of a refusal. `said` is the end of its errors. */
export function findLikelyCause(
  { full }: EndRequest,
  errorText: string,
  run: Run,
  isUninstalled: boolean,
): SandboxError | undefined {
  const { limits } = run.policy;
  if (full || /No space left on device|ENOSPC/.test(errorText)) return limitExceededError(full ?? 'disk', limits);
  if (/^MemoryError\b|heap out of memory/m.test(errorText)) return limitExceededError('memory', limits);
  const isShell = run.script !== undefined && detectLanguage(run.skill, run.script) === 'shell';
  if (isShell && /^\uFEFF|\r\n/.test(String(run.skill.snapshot.files.get(String(run.script))?.bytes.subarray(0, 4096))))
    return new SandboxError(
      'INVALID_SKILL',
      `${run.script} has Windows line endings or a BOM, which a shell cannot read.`,
      'Save it as UTF-8 with LF line endings.',
    );
  for (const [kind, pattern] of MISSING_PATTERNS) {
    const name = pattern.exec(errorText)?.[1];
    if (name) return missingDependencyError(kind, name, isUninstalled, run.skill.location.folder === undefined);
  }
  return undefined;
}
