/** Parses the command line, and turns what goes wrong into a message and an exit code. */
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { SandboxError } from '../errors.ts';
import { EXIT_USAGE, formatError } from './terminal.ts';

export async function runProgram(
  declare: (program: Command, prestarted: JailedProcess | undefined) => void,
  prestarted: JailedProcess | undefined,
): Promise<void> {
  // A reader such as `head` may stop early. The call still ends in good order.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    const program = new Command('sandbox').description(manifest.description).version(manifest.version).exitOverride();
    declare(program, prestarted);
    await program.parseAsync();
  } catch (error) {
    if (error instanceof SandboxError) process.stderr.write(formatError(error));
    else if (!(error instanceof CommanderError)) throw error;
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
    else process.exitCode = /^INVALID_|^NOT_FOUND/.test(error.code) ? EXIT_USAGE : 1;
  } finally {
    // A worker that nothing used is still waiting for its first job, and leaves when its socket closes.
    prestarted?.socket.destroy();
  }
}
