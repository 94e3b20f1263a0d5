/** Implements `sandbox mcp`. */
import { randomUUID } from 'node:crypto';
import { access, constants, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import { checkWorkspace } from '../agent/workspace.ts';
import { findReservedPaths } from '../changes/reserved-paths.ts';
import { describeCause, invalidInput } from '../errors.ts';
import { formatForClient, GENERIC_CLIENT, requireClient } from '../mcp/config/clients.ts';
import { buildServerEntry } from '../mcp/config/server-entry.ts';
import { warmUp } from '../mcp/warm-up.ts';
import { startHealthProbes } from '../operations/probes.ts';
import { resolveRealPath } from '../paths.ts';
import { labelSchema } from '../runtime/call.ts';
import { Runtime } from '../runtime/runtime.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { parseCount, type SetupFlags, toSandboxOptions, validateFlag } from './flags.ts';
import { cancelOnSignals } from './signals.ts';
import { formatJson, toSingleLine } from './terminal.ts';

interface McpFlags extends SetupFlags {
  /** Globs for the names of the allowed skills. */
  only?: string[];
  files?: string;
  workspace?: string;
  maxTools?: string;
  caller: string;
  requireEnv?: string[];
  /** A client's name, or true if the flag has no value. */
  printConfig?: string | true;
}

const log = (line: string) => void process.stderr.write(`${toSingleLine(line.slice(0, 1000))}\n`);

/** Creates the `--files` directory if it does not exist, and throws if output files could not be saved there. */
async function ensureFilesDir(services: RuntimeServices, dir: string): Promise<void> {
  try {
    const reserved = await findReservedPaths(services);
    if (reserved.has(join(await resolveRealPath(resolve(dir)), randomUUID(), 'file')))
      throw new Error('it is reserved for state, skills or policies');
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw invalidInput(`Nothing could be saved in ${dir}: ${describeCause(error)}.`, 'Choose another --files.');
  }
}

export async function mcpCommand(flags: McpFlags): Promise<number> {
  const { only, caller, files, workspace, printConfig } = flags;
  validateFlag('--only', only, z.array(labelSchema).check(z.minLength(1)), '"orders.*"');
  validateFlag('--caller', caller, labelSchema, 'my-agent');
  validateFlag('--files', files, z.string().check(z.minLength(1)), './agent-files');
  validateFlag('--workspace', workspace, z.string().check(z.minLength(1)), '.');
  const unset = flags.requireEnv?.find((name) => !process.env[name]?.trim());
  if (unset !== undefined) {
    const hint = 'Start the MCP client where it is set, or give its value in the configuration of the client.';
    throw invalidInput(`The environment variable ${unset} is not set, and --require-env names it.`, hint);
  }
  const options = { only, caller, files, workspace, maxTools: parseCount('--max-tools', flags.maxTools, 0) };
  const client = typeof printConfig === 'string' ? requireClient(printConfig) : printConfig && GENERIC_CLIENT;
  const setup = toSandboxOptions(flags);
  const signal = cancelOnSignals();
  await using runtime = new Runtime(setup, { isLongLived: !client, reserve: false });
  if (workspace) await checkWorkspace(runtime.services, workspace, files && resolve(files));
  if (files) await ensureFilesDir(runtime.services, files);
  if (client) {
    const { entry, secretAddresses } = await buildServerEntry(runtime.services, setup, options, flags.requireEnv);
    const { config, notes } = formatForClient(client, entry, secretAddresses);
    process.stdout.write(typeof config === 'string' ? config : formatJson(config));
    notes.forEach(log);
    return 0;
  }
  await using _probes = startHealthProbes(runtime.services);
  await using _warmUp = warmUp(runtime, { only, workspace }, log);
  // Imported here so that --print-config does not load the MCP SDK, which is large.
  const { serveMcpOverStdio } = await import('../mcp/stdio.ts');
  await serveMcpOverStdio(runtime, options, signal, log);
  return 0;
}
