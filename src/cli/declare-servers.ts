/** The commands that stay up: `serve` and `worker`. */
import { type Command, Option } from 'commander';
import { collect, withNoJail, withSetupFlags, withState } from './shared-options.ts';

const WORKERS = 'calls that run at once (default: twice the cores, at least 8)';
const DRAIN = 'how long the calls under way get, once it is told to stop';

export function declareServers(program: Command): void {
  withState(withSetupFlags(program.command('serve')))
    .description('serve the catalog over HTTP and MCP, with a web console')
    .option('--host <address>', 'where to listen', '127.0.0.1')
    .option('--port <n>', 'on which port; 0 lets the system pick', '7878')
    .option('--server-name <name>', 'a name by which clients reach it, as through a proxy (repeatable)', collect)
    .option('--only <glob>', 'serve only the skills that match (repeatable)', collect)
    .option('--max-tools <n>', 'on /mcp, past this many skills none has a tool of its own (default: 30)')
    .option('--workers <n>', WORKERS)
    .option('--queue <n>', 'calls that may wait (default: 1000)')
    .option('--redis <url>', 'hand every run to the workers at this Redis; needs SANDBOX_FLEET_KEY')
    .option('--drain <duration>', DRAIN, '30s')
    .option('--json', 'print its URL as JSON')
    .action(async (flags) => {
      process.exitCode = await (await import('./serve.ts')).serveCommand(flags);
    });

  withNoJail(program.command('worker'))
    .description('run the calls of a `sandbox serve --redis`')
    .requiredOption('--redis <url>', "the server's Redis; needs its SANDBOX_FLEET_KEY")
    .addOption(
      new Option('--backend <name>', 'the only one to take calls for; auto is each that works here')
        .choices(['auto', 'isolate', 'container'])
        .default('auto'),
    )
    .option('--workers <n>', `for each backend, ${WORKERS}`)
    .option('--name <name>', "what events call it (default: the host's name and the process id)")
    .option('--state <dir>', 'where installed dependencies are kept (default: SANDBOX_STATE)')
    .option('--drain <duration>', DRAIN, '30s')
    .option('--json', 'print its name and backends as JSON')
    .action(async (flags) => {
      process.exitCode = await (await import('./worker.ts')).workerCommand(flags);
    });
}
