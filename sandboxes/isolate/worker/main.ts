/** The entry point of a worker process, which runs the host's jobs for one skill, one at a time. */
import { send } from './channel.ts';
import { fork } from './engine.ts';
import { JobRunner } from './jobs.ts';
import { preload } from './preload.ts';

async function serve(): Promise<never> {
  if (fork) await preload().then(fork);
  const runner = new JobRunner();
  send('{"op":"ready"}');
  for (;;) await runner.runNext();
}

serve();
