/**
 * Guesses why a skill failed, from the error output of its programs: a full disk, a missing package, and so on.
 * The guess only selects the error's code and hint for a run that has already failed.
 */
import { SandboxError } from '../../errors.ts';
import { limitError } from '../../policy/limits.ts';
import type { RunSpec } from '../backend.ts';
import { detectLanguage } from '../language.ts';
import type { Driver } from './driver.ts';
import type { EndRequest } from './protocol.ts';
import { findUnpreparedPackages } from './unprepared-packages.ts';

type DependencyKind = 'pip' | 'npm' | 'program';
type HintContext = Driver['wording'];

/** A script may log an error, recover, and fail for another reason. So, where possible, only the last error matches. */
const MISSING_PATTERNS: [DependencyKind, RegExp][] = [
  ['pip', /No module named '?([\w.-]{1,100}).*\s*$/],
  // A library caught the error and raised its own, which follows the traceback of the first.
  ['pip', /^.*\nModuleNotFoundError: No module named '([\w.-]{1,100})(?=.*\nImportError: [^\n]*\s*$)/s],
  ['npm', /Cannot find (?:module|package) '((?:@[\w.-]{1,100}\/)?\w[\w.-]{0,100})(?!.*\n\w*Error\b)/s],
  // The messages of bash and the agent, of bash's `exec`, and of dash.
  ['program', /(?:: line \d+|sh|^sandbox): ([\w.+-]{1,100}): command not found$/m],
  ['program', /: line \d+: exec: ([\w.+-]{1,100}): not found$/m],
  ['program', /(?:sh|\/[\w-]{1,100}): \d+: (?:exec: |eval: )?([\w.+-]{1,100}): not found$/m],
  ['program', /strace: (?:Can't stat|Cannot find executable) '([\w.+-]{1,100})'/],
  ['program', /env: .([\w.+-]{1,100}).: No such file/],
  ['program', /\bspawn(?:Sync)? ([\w.+-]{1,100}) ENOENT/],
  ['program', /in _execute_child\n.*\nFileNotFoundError: .*: '([\w.+-]{1,100})'\s*$/],
  // A script that catches that error prints only its message, which could also be about a file.
  ['program', /No such file or directory: '(soffice|libreoffice|ffmpeg|ffprobe|pandoc|pdfto[a-z]+|tesseract|gh|uv)'/],
];

const LONE_SCRIPT_HINT = 'The script came alone: if this is a file beside it, name its folder with --root. Otherwise: ';

function suggestFix(kind: DependencyKind, { skill }: RunSpec, context: HintContext): string {
  if (kind === 'program') return context.missingProgramHint;
  const file = kind === 'pip' ? 'requirements.txt' : 'package.json';
  const hint = `Add the package that has it to the skill's ${file}, or as "dependencies: {${kind}: [NAME]}" to the skill's rule in the policy. Then run \`sandbox prepare\` on the skill, and give it the same --policy as the call.`;
  return skill.location.folder === undefined ? LONE_SCRIPT_HINT + hint : hint;
}

function isWindowsShellScript({ skill, script }: RunSpec): boolean {
  if (script === undefined || detectLanguage(skill, script) !== 'shell') return false;
  return /^\uFEFF|\r\n/.test(String(skill.snapshot.files.get(script)?.bytes.subarray(0, 4096)));
}

/** `errorText` is the end of the skill's stderr, followed by the message of anything that it threw. */
export function findLikelyCause(
  end: EndRequest,
  errorText: string,
  spec: RunSpec,
  context: HintContext,
): SandboxError | undefined {
  const { limits } = spec.policy;
  if (end.exhausted) return limitError(end.exhausted, limits);
  if (/No space left on device|ENOSPC/.test(errorText)) return limitError('disk', limits);
  if (/^MemoryError\b|heap out of memory/m.test(errorText)) return limitError('memory', limits);
  if (isWindowsShellScript(spec)) {
    const message = `${spec.script} has Windows line endings or a BOM, which a shell cannot read.`;
    return new SandboxError('INVALID_SKILL', message, 'Save it as UTF-8 with LF line endings.');
  }
  const unprepared = findUnpreparedPackages(errorText);
  if (unprepared) return unprepared;
  for (const [kind, pattern] of MISSING_PATTERNS) {
    const name = pattern.exec(errorText)?.[1];
    if (!name) continue;
    const what = { pip: 'Python module', npm: 'package', program: 'program' }[kind];
    // Python names a submodule only if it has found the package.
    const note = kind === 'pip' && name.includes('.') ? ' Its package is, perhaps in too old a version.' : '';
    const message = `The ${what} ${name} is not in the ${context.sandbox}.${note}`;
    return new SandboxError('MISSING_DEPENDENCY', message, suggestFix(kind, spec, context), { missing: name });
  }
  return undefined;
}
