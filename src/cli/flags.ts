/** Turns what was typed on the command line into the library's options. */
import { createReadStream, existsSync } from 'node:fs';
import { describeCause, getErrorMessage, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { DuplicateKeyError, parseKeepingFloats } from '../json.ts';
import type { Grants } from '../policy/grants.ts';
import { APPROVAL_KINDS, type ExecOptions, toInputBuffer, tooLargeError } from '../runtime/call.ts';
import type { SandboxOptions } from '../runtime/sandbox-options.ts';
import { parseDuration } from '../units.ts';

export interface SetupFlags {
  policy?: string;
  skills?: string[];
  state?: string;
  /** False with --no-jail. */
  jail?: boolean;
  json?: boolean;
}

export interface PolicyFlags extends SetupFlags {
  allowHost?: string[];
  secret?: string[];
  env?: string[];
  limit?: string[];
  root?: string;
  command?: string;
  backend?: ExecOptions['backend'];
}

export interface ExecFlags extends PolicyFlags {
  input?: string;
  stdin?: string;
  file?: string[];
  out?: string | false;
  approve?: string[];
  events?: string;
  raw?: boolean;
  byName?: boolean;
  only?: string[];
  caller?: string;
  approval?: string;
  task?: string;
  idempotencyKey?: string;
  preview?: string;
}

export const usageError = (message: string, hint: string) => new SandboxError('INVALID_INPUT', message, hint);
export const splitLists = (values: string[]) =>
  values
    .flatMap((value) => value.split(/[,;]/))
    .map((value) => value.trim())
    .filter(Boolean);

/** The library lets a folder come later. Someone who has typed one means one that is there. */
export function toSandboxOptions({ policy, skills, state, jail }: SetupFlags): SandboxOptions {
  const missing = skills?.find((folder) => !existsSync(folder));
  if (missing !== undefined)
    throw usageError(`--skills names ${missing}, which does not exist.`, 'Name a folder that holds skills.');
  return { policy, skills, state, noJail: jail === false };
}

function parseJsonFlag(flag: string, text: string): unknown {
  toInputBuffer(text);
  try {
    return parseKeepingFloats(text);
  } catch (error) {
    throw usageError(
      `${flag} is not valid JSON: ${getErrorMessage(error)}`,
      `Quote it for the shell, as in --input '{"id": "42"}', or read it from a file with --input @file.json.`,
    );
  }
}

function parsePairs(flag: string, values: string[]): [string, string][] {
  return values.map((value) => {
    const at = value.indexOf('=');
    if (at < 1)
      throw usageError(
        `${flag} takes KEY=VALUE, and got "${value}".`,
        'Write it as in --env TZ=UTC, or --limit timeout=5s.',
      );
    return [value.slice(0, at).trim(), value.slice(at + 1)];
  });
}

export function toGrants({ allowHost, secret, env, limit }: PolicyFlags): Grants {
  const toEntries = (value: string) =>
    value.startsWith('{') ? [parseJsonFlag('--allow-host', value) as { host: string }] : splitLists([value]);
  return {
    allowHosts: allowHost?.flatMap<string | { host: string }>(toEntries),
    secrets: secret && splitLists(secret),
    env: env && Object.fromEntries(parsePairs('--env', env)),
    limits: limit && Object.fromEntries(parsePairs('--limit', splitLists(limit.map((value) => value.toLowerCase())))),
  };
}

/** Stops at the ceiling, so that an endless source is refused quickly. */
async function readBounded(flag: string, source: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of source === '-' ? process.stdin : createReadStream(source)) {
      bytes += chunk.length;
      if (bytes > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw usageError(
      `${flag} cannot read ${source}: ${describeCause(error)}.`,
      'Give the path of a readable file, or - for standard input.',
    );
  }
  if (bytes > maxBytes) throw tooLargeError(`What ${flag} reads`, maxBytes);
  return Buffer.concat(chunks);
}

/** V8 gives a position for most faults. For an unexpected token, that is the end of the shortest start that has it. */
function lineOfSyntaxError(text: string): number {
  const faultIn = (length: number) => {
    try {
      parseKeepingFloats(text.slice(0, length));
      return '';
    } catch (error) {
      return getErrorMessage(error);
    }
  };
  let [low, high] = [0, Number(/ at position (\d+) \(line/.exec(faultIn(text.length))?.[1] ?? text.length)];
  if (faultIn(text.length).startsWith('Unexpected token')) {
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (faultIn(middle).startsWith('Unexpected token')) high = middle;
      else low = middle;
    }
    high = low;
  }
  return text.slice(0, high).split('\n').length;
}

async function readInput(raw: string): Promise<unknown> {
  if (raw !== '-' && !raw.startsWith('@')) return parseJsonFlag('--input', raw);
  const bytes = await readBounded('--input', raw.replace(/^@/, ''), HARD_LIMITS.inputBytes);
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw usageError('What --input reads is not UTF-8 text.', 'Save the file as UTF-8.');
  }
  toInputBuffer(text);
  try {
    return parseKeepingFloats(text);
  } catch (error) {
    const source = raw === '-' || raw === '@-' ? 'Standard input' : raw.slice(1);
    const place = error instanceof DuplicateKeyError ? '' : ` (line ${lineOfSyntaxError(text)})`;
    const cause = getErrorMessage(error).replace(/ in JSON at position.*|, (\.{3})?".*is not valid JSON$/s, '');
    throw usageError(
      `${source} is not valid JSON${place}: ${cause}`,
      'Correct it. --input takes exactly one JSON value.',
    );
  }
}

export function parseApprovalKinds(values: string[]): ExecOptions['approve'] {
  return splitLists(values).map((value) => {
    const kind = APPROVAL_KINDS.find((kind) => kind === value.toLowerCase());
    if (!kind)
      throw usageError(`--approve does not know the kind "${value}".`, `The kinds are ${APPROVAL_KINDS.join(', ')}.`);
    return kind;
  });
}

export async function toExecOptions(args: string[], flags: ExecFlags): Promise<ExecOptions> {
  if (flags.input === '-' && flags.stdin === '-')
    throw usageError('--input and --stdin cannot both read standard input.', 'Give one of them a file.');
  return {
    ...toGrants(flags),
    args,
    approve: flags.approve && parseApprovalKinds(flags.approve),
    input: flags.input === undefined ? undefined : await readInput(flags.input),
    stdin: flags.stdin === undefined ? undefined : await readBounded('--stdin', flags.stdin, HARD_LIMITS.stdinBytes),
    files: flags.file,
    outDir: flags.out === false ? undefined : flags.out,
    root: flags.root,
    command: flags.command,
    backend: flags.backend,
    byName: flags.byName,
    only: flags.only && splitLists(flags.only),
    caller: flags.caller,
    approval: flags.approval,
    taskId: flags.task,
    idempotencyKey: flags.idempotencyKey,
    preview: flags.preview,
  };
}

export function parseDrainMs(raw: string): number {
  const ms = parseDuration(raw);
  // A timer that is set further ahead than 24 days fires at once.
  if (ms !== undefined) return Math.min(ms, 2 ** 31 - 1);
  throw usageError(`--drain takes a duration, and got "${raw}".`, 'Write it as in --drain 30s.');
}
