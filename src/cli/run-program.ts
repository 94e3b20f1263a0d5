/** Parses the command line, runs the command, and turns errors into a message and an exit code. */
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { SandboxError } from '../errors.ts';
import { EXIT_USAGE, formatError } from './terminal.ts';

export async function runProgram(
  declare: (program: Command, prestarted: JailedProcess | undefined) => void,
  prestarted: JailedProcess | undefined,
): Promise<void> {
  // Write errors are ignored, so that the call still finishes cleanly if a reader such as `head` exits early.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    const program = new Command('sandbox').description(manifest.description).version(manifest.version).exitOverride();
    declare(program, prestarted);
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
      return;
    }
    if (!(error instanceof SandboxError)) throw error;
    process.stderr.write(formatError(error));
    process.exitCode = error.code.startsWith('INVALID_') || error.code === 'NOT_FOUND' ? EXIT_USAGE : 1;
  } finally {
    // If the command never used the prestarted worker, closing its socket makes it exit.
    prestarted?.socket.destroy();
  }
}
