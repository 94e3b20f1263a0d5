/** A sandbox holds nothing. Every effect of one call is a request to one of these. */
import type { EffectivePolicy } from '../policy/effective.ts';
import type { Skill } from '../skill/skill.ts';
import { FileTree } from './files/tree.ts';
import type { Journal } from './journal.ts';
import { NetworkBroker, type Upstream } from './network.ts';
import { Output, type OutputContext } from './output.ts';
import { redactWith, Secrets } from './secrets.ts';

export interface Broker extends AsyncDisposable {
  env: Record<string, string>;
  network: Pick<NetworkBroker, 'send' | 'requests'>;
  files: FileTree;
  stdout: Output;
  stderr: Output;
  journal: Journal;
}

/** undici takes longer to load than most calls take to run, so it waits for the first request. */
const openUpstream = async (): Promise<Upstream> => (await import('./upstream.ts')).openUpstream();

/** Throws if a secret has no value. */
export function openBroker(skill: Skill, policy: EffectivePolicy, journal: Journal, tap: OutputContext['tap']): Broker {
  const secrets = new Secrets(policy.secrets);
  const redactor = secrets.redactor();
  if (redactor) journal.redact = (value) => redactWith(redactor, value);

  const network = new NetworkBroker({ policy, digest: skill.digest, secrets, journal, openUpstream });
  const files = new FileTree(skill.snapshot, policy.limits, journal);
  const limit = policy.limits.output;
  return {
    env: { HOME: '/home/skill', TMPDIR: '/tmp', ...policy.env, ...secrets.environment() },
    network,
    files,
    stdout: new Output('stdout', { limit, journal, tap, redactor: secrets.redactor() }),
    stderr: new Output('stderr', { limit, journal, tap, redactor: secrets.redactor() }),
    journal,
    async [Symbol.asyncDispose]() {
      await Promise.all([network.close(), files.store.remove()]);
    },
  };
}
