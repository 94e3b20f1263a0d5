/** Reports the errors in a policy, and the entries that have no effect. */
import { SandboxError } from '../errors.ts';
import { loadPolicy } from './load.ts';
import { findWarnings } from './warnings.ts';

export interface PolicyCheck {
  valid: boolean;
  errors: string[];
  warnings: string[];
}

/** `source` is a preset's name, a file's path, or a policy as an object. */
export function checkPolicy(source: string | object): PolicyCheck {
  try {
    return { valid: true, errors: [], warnings: findWarnings(loadPolicy(source)) };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return { valid: false, errors: error.message.split('\n'), warnings: [] };
  }
}
