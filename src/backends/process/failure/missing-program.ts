/** Explains a program or a shared library that a skill did not find, and says what would provide it. */
import { posix } from 'node:path';
import { SandboxError } from '../../../errors.ts';
import { type Hint, HintedError } from '../../../hints.ts';
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import type { RunSpec } from '../../backend.ts';
import { PROGRAM_PACKAGES } from '../debian-packages.ts';
import type { DriverWording } from '../driver.ts';
import { describeHowToAdd } from './missing-package.ts';

/** Programs whose name is no ordinary word, so that a script's own message about one cannot be about anything else. */
const DISTINCT =
  'soffice|libreoffice|ffmpeg|ffprobe|pandoc|pdfinfo|pdfto[a-z]+|qpdf|tesseract|inkscape|exiftool|yt-dlp|rsvg-convert|gh|jq';

const PATTERNS = [
  // The messages of bash and the agent, of bash's `exec`, and of dash.
  /(?:: line \d+|sh|^sandbox): ([\w.+-]{1,100}): command not found$/m,
  /: line \d+: exec: ([\w.+-]{1,100}): not found$/m,
  /(?:sh|\/[\w-]{1,100}): \d+: (?:exec: |eval: )?([\w.+-]{1,100}): not found$/m,
  /strace: (?:Can't stat|Cannot find executable) '([\w.+-]{1,100})'/,
  /(?:env|xargs|(?:timeout|nohup): failed to run command):? ['‘]?([\w.+-]{1,100})['’]?: No such file/,
  /\bspawn(?:Sync)? ([\w.+-]{1,100}) ENOENT/,
  /in _execute_child\n.*\nFileNotFoundError: .*: '([\w.+-]{1,100})'$/,
  // A script that catches the error, or checks first, prints only a message.
  new RegExp(`No such file or directory: '(${DISTINCT})'`),
  new RegExp(
    `(?<![\\w/.-])(${DISTINCT})\\W{0,2}(?: (?:command|CLI|executable|binary))?(?: is| was)? (?:not (?:found|installed|available)|required)`,
    'i',
  ),
];
const LIBRARY_PATTERN = /\b(lib[\w+.-]{1,60}\.so[\d.]{0,20}): cannot open shared object file/;

/** Programs that their makers publish on a registry, from which a skill's packages can be installed. */
const REGISTRY_PACKAGES = new Map<string, ['pip' | 'npm', string]>([
  ['bun', ['npm', 'bun']],
  ['bunx', ['npm', 'bun']],
  ['deno', ['npm', 'deno']],
  ['mmdc', ['npm', '@mermaid-js/mermaid-cli']],
  ['pnpm', ['npm', 'pnpm']],
  ['ts-node', ['npm', 'ts-node']],
  ['tsc', ['npm', 'typescript']],
  ['tsx', ['npm', 'tsx']],
  ['yarn', ['npm', 'yarn']],
  ['pytest', ['pip', 'pytest']],
  ['ruff', ['pip', 'ruff']],
]);
const OTHER_SYSTEM = /^(osascript|pbcopy|pbpaste|sips|screencapture|xcodebuild|xcrun|powershell|.*\.exe)$/;

async function suggestFix(name: string, spec: RunSpec, wording: DriverWording): Promise<Hint | undefined> {
  if (OTHER_SYSTEM.test(name)) return () => 'It exists only on Windows or macOS, and every sandbox runs Linux.';
  const fromRegistry = REGISTRY_PACKAGES.get(name);
  if (fromRegistry) return () => `To install it, ${describeHowToAdd(...fromRegistry, spec)}.`;
  const hint = await wording.suggestProgram(name, spec.policy);
  if (!hint || PROGRAM_PACKAGES.has(name)) return hint;
  return (entryPoint) =>
    `${hint(entryPoint)} If it comes with a Python or npm package, list that under dependencies.pip or dependencies.npm in the policy.`;
}

export async function explainMissingProgram(
  lastError: string,
  spec: RunSpec,
  wording: DriverWording,
): Promise<SandboxError | undefined> {
  const library = LIBRARY_PATTERN.exec(lastError)?.[1];
  if (library) {
    const message = `The shared library ${library} is not in the ${wording.sandbox}.`;
    return new SandboxError('MISSING_DEPENDENCY', message, wording.missingLibraryHint, { missing: library });
  }

  const written = PATTERNS.map((pattern) => pattern.exec(lastError)?.[1]).find(Boolean);
  if (!written) return undefined;
  // A message may spell a program as its product, such as "LibreOffice".
  const name = new RegExp(`^(${DISTINCT})$`, 'i').test(written) ? written.toLowerCase() : written;
  const isOwnScript = (path: string) => posix.basename(path) === name && /^[\w./-]{1,100}$/.test(path);
  const script = spec.skill.snapshot.files.keys().find(isOwnScript);
  if (script && script !== spec.script) {
    const message = `${name} is a file of the skill, and is not on PATH.`;
    return new SandboxError('SKILL_ERROR', message, `Call it by its path: ${SKILL_DIR}/${script}`);
  }
  const hint = await suggestFix(name, spec, wording);
  const message = `The program ${name} is not in the ${wording.sandbox}.`;
  return hint && new HintedError('MISSING_DEPENDENCY', message, hint, { missing: name });
}
