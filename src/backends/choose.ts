/** Decides before a run where it goes, and says why. */
import { SandboxError } from '../errors.ts';
import type { Settings } from '../policy/settings.ts';
import type { Skill } from '../skill/skill.ts';
import type { BackendName } from './backend.ts';

export interface Choice {
  backend: BackendName;
  reason: string;
}

function isJavaScript({ snapshot }: Skill, script: string): boolean {
  const firstLine = snapshot.files.get(script)?.bytes.toString('latin1', 0, 128).split('\n')[0] ?? '';
  return /\.[mc]?[jt]s$/i.test(script) || /^#!.*\bnode\b/.test(firstLine);
}

/** A caller may pick a backend only where the policy leaves the choice open. */
export function chooseBackend(
  skill: Skill,
  script: string,
  allowed: Settings['backend'],
  asked: Settings['backend'] = 'auto',
): Choice {
  if (allowed !== 'auto' && asked !== 'auto' && asked !== allowed) {
    throw new SandboxError(
      'PERMISSION_DENIED',
      `The policy runs this skill in the ${allowed} backend only.`,
      'Leave out --backend, or set "backend: auto" in the policy.',
    );
  }
  const named = allowed === 'auto' ? asked : allowed;
  const fits = isJavaScript(skill, script);
  if (named === 'isolate' && !fits) {
    throw new SandboxError(
      'BACKEND_UNAVAILABLE',
      `The isolate runs JavaScript and TypeScript, and ${script} is neither.`,
      'Run a JavaScript or TypeScript skill.',
    );
  }
  if (named !== 'auto')
    return { backend: named, reason: `the ${allowed === 'auto' ? 'caller' : 'policy'} asks for it` };
  return fits
    ? { backend: 'isolate', reason: `${script} is JavaScript or TypeScript` }
    : { backend: 'container', reason: `${script} is neither JavaScript nor TypeScript` };
}

export function requireAvailable({ backend, reason }: Choice): void {
  if (backend === 'isolate') return;
  const message = `This call needs the container backend, because ${reason}, and this release has none. Nothing was run.`;
  throw new SandboxError(
    'BACKEND_UNAVAILABLE',
    message,
    'Run a JavaScript or TypeScript skill, with the backend "auto" or "isolate".',
  );
}
