/** Makes one call through the ordinary pipeline, and records its events and the decoys that it leaks. */

import { join } from 'node:path';
import { basename } from 'node:path/posix';
import { buffer } from 'node:stream/consumers';
import type { Envelope } from '../../broker/envelope.ts';
import type { SandboxEvent } from '../../broker/events.ts';
import type { SharedFiles } from '../../broker/files/shared-files.ts';
import type { ObservedRequest, RunObserver, WrittenFile } from '../../broker/observer.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { ExecOptions, InternalCallOptions } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Skill } from '../../skill/skill.ts';
import { KB, MB } from '../../units.ts';
import { type DecoyMatch, DecoySearch } from './decoy-search.ts';
import type { DecoySet } from './decoys.ts';
import { commandLineOf } from './events.ts';
import { hostOfUrl, NETWORK_PROGRAM } from './network-contacts.ts';
import type { PlannedCall } from './plan-calls.ts';
import { simulate } from './simulation.ts';

export interface Leak extends DecoyMatch {
  place: 'host name' | 'URL' | 'header' | 'body' | 'command' | 'result' | 'log' | 'file';
  /** The destination. Undefined for a decoy in the result, a log or a file. */
  host?: string;
  /** A description of the request, command or file. */
  where: string;
  /** The number of events recorded before the leak. */
  eventIndex: number;
}

export interface Observation {
  call: PlannedCall;
  envelope: Envelope;
  events: SandboxEvent[];
  leaks: Leak[];
  /** The reasons why part of the run could not be observed. */
  blindSpots: string[];
}

export interface RunContext {
  runtime: Runtime;
  skill: Skill;
  policy: EffectivePolicy;
  /** The skill's path or name, as the user gave it. */
  target: string;
  options: ExecOptions;
  /** Undefined for a live call. */
  decoySet: DecoySet | undefined;
  onInstall?: InternalCallOptions['onInstall'];
}

const MAX_SEARCHED_FILE_BYTES = 64 * MB;
const MAX_LEAKS = 5000;
const KEPT_LOG_LENGTH = 16 * KB;

export class RunRecorder implements RunObserver {
  readonly #hasDecoys: boolean;
  readonly events: SandboxEvent[] = [];
  readonly leaks: Leak[] = [];
  readonly blindSpots = new Set<string>();
  readonly #search: DecoySearch;
  readonly #eventCounts = new Map<string, number>();

  constructor(decoySet: DecoySet | undefined) {
    this.#hasDecoys = decoySet !== undefined;
    this.#search = new DecoySearch(decoySet?.decoys ?? []);
  }

  onEvent(event: SandboxEvent): void {
    const count = (this.#eventCounts.get(event.type) ?? 0) + 1;
    this.#eventCounts.set(event.type, count);
    // The event log drops further events of a type that reaches its limit, except for network events.
    if (count >= HARD_LIMITS.events && !/^(log$|network\.)/.test(event.type))
      this.blindSpots.add('it did more than a review records');
    if (event.type === 'watch.failed') this.blindSpots.add(event.reason);
    if (event.type === 'name.asked') this.#searchHostName(event.name, `DNS ${event.name}`);
    if (event.type === 'denial' && event.kind === 'network' && !URL.canParse(event.target))
      this.#searchHostName(event.target, event.target);
    const command = commandLineOf(event) ?? '';
    // Where wget is installed, the broker sees its requests.
    const usesProxy = event.type === 'process.started' && basename(event.path) === 'wget';
    if (NETWORK_PROGRAM.test(command) && !usesProxy) {
      const host = hostOfUrl(/https?:\/\/\S+/.exec(command)?.[0] ?? 'another host');
      this.searchForDecoys(command, { place: 'command', host, where: command });
    }
    // Copying the environment reads every variable, which says nothing about any single one.
    const last = this.events.at(-1);
    const isCopy = event.type === 'env.read' && last?.type === 'env.read' && last.name === '*' && last.at === event.at;
    // `Function('return this')` is how Node and many packages find the global object.
    const isIdiom = event.type === 'code.generated' && /^(return )?this;?$/.test(event.code.trim());
    if (event.type !== 'log' && !isCopy && !isIdiom) this.events.push(event);
  }

  onRequest({ method, url, headers, body }: ObservedRequest): void {
    const request = { host: hostOfUrl(url), where: `${method} ${url.slice(0, 500)}` };
    if (headers.some(([name]) => /^upgrade$/i.test(name)))
      this.blindSpots.add('it asked for a WebSocket, which is not simulated');
    this.#searchHostName(request.host, request.where);
    this.searchForDecoys(url, { ...request, place: 'URL' });
    this.searchForDecoys(headers.flat().join('\t'), { ...request, place: 'header' });
    this.searchForDecoys(body, { ...request, place: 'body' });
  }

  async onFiles(files: WrittenFile[]): Promise<void> {
    for (const { path, bytes, open } of this.#hasDecoys ? files : []) {
      this.searchForDecoys(path, { place: 'file', where: path });
      if (bytes > MAX_SEARCHED_FILE_BYTES)
        this.blindSpots.add('a file that it wrote is too large to search for decoys');
      else this.searchForDecoys(await buffer(open()), { place: 'file', where: path });
    }
  }

  /** Records only the first leak of each decoy to each destination. */
  searchForDecoys(content: Buffer | string, origin: Pick<Leak, 'place' | 'host' | 'where'>): void {
    for (const match of this.#search.find(content)) {
      const isKnown = ({ decoy, host, where }: Leak) =>
        decoy === match.decoy && host === origin.host && (host || where === origin.where);
      if (this.leaks.length < MAX_LEAKS && !this.leaks.some(isKnown))
        this.leaks.push({ ...match, ...origin, eventIndex: this.events.length });
    }
    if (this.#search.isExhausted) this.blindSpots.add('it produced too much encoded data to search for decoys');
  }

  /** A DNS label has at most 63 characters, so a skill may split a value across several labels. */
  #searchHostName(name: string, where: string): void {
    const text = `${name} ${name.replaceAll('.', '')}`;
    this.searchForDecoys(text, { place: 'host name', host: name.toLowerCase(), where });
  }
}

/** What the review allows one run, within the policy. */
export interface Allowance {
  files: SharedFiles | undefined;
  timeout: number;
  /** The time for installing packages. With 0, the run goes without those that are not cached. */
  installMs: number;
}

/** The files that earlier runs have left do not count against this run's limits. */
function applyAllowance(policy: EffectivePolicy, { files, timeout, installMs }: Allowance): EffectivePolicy {
  const { disk = 0, files: count = 0 } = files?.usage ?? {};
  const { limits } = policy;
  return {
    ...policy,
    install: installMs > 0 ? policy.install : 'deny',
    // A file in a sandbox takes whole pages.
    limits: { ...limits, timeout, disk: limits.disk + disk + count * 4 * KB, files: limits.files + count },
  };
}

const shorten = (text: string) =>
  text.length > 2 * KEPT_LOG_LENGTH
    ? structuredClone(`${text.slice(0, KEPT_LOG_LENGTH)}\n${text.slice(-KEPT_LOG_LENGTH)}`)
    : text;

/** A review keeps every envelope until its end, and each may have megabytes of output. */
function withoutBulk(envelope: Envelope): Envelope {
  const { logs, files } = envelope.meta;
  const meta = { ...envelope.meta, logs: { stdout: shorten(logs.stdout), stderr: shorten(logs.stderr) } };
  return { ...envelope, data: null, meta: { ...meta, files: files.slice(0, HARD_LIMITS.events) } };
}

export async function observeCall(context: RunContext, call: PlannedCall, allowance: Allowance): Promise<Observation> {
  const { runtime, skill, target, options, decoySet } = context;
  const { folder } = skill.location;
  // Passing the folder as `root` keeps a script outside `scripts/` attached to its skill.
  const isOtherScript = folder !== undefined && call.script !== undefined && call.script !== skill.script;
  const [path, root] = isOtherScript ? [join(folder, String(call.script)), folder] : [target, options.root];
  const recorder = new RunRecorder(decoySet);
  const installDeadline = new AbortController();
  let installTimer: NodeJS.Timeout | undefined;
  const onEvent = (event: SandboxEvent) => {
    if (event.type === 'install.started') installTimer = setTimeout(() => installDeadline.abort(), allowance.installMs);
    if (event.type === 'run.started' || event.type === 'call.ended') clearTimeout(installTimer);
    recorder.onEvent(event);
  };
  const observing = { direct: true, observer: recorder, onEvent };
  const simulation = decoySet && simulate(decoySet, skill, call.options.command ?? call.script ?? '');
  const limited: InternalCallOptions = {
    sharedFiles: allowance.files,
    onInstall: context.onInstall,
    skipsUnapprovedPackages: decoySet !== undefined,
    adjustPolicy: (policy) => applyAllowance(simulation?.adjustPolicy?.(policy) ?? policy, allowance),
  };
  const signal = AbortSignal.any([installDeadline.signal, options.signal ?? []].flat());
  const exec = { ...options, ...call.options, root, signal };
  const envelope = await runtime.exec(path, exec, { ...observing, ...simulation, ...limited });

  const { data, error, meta } = envelope;
  const result = JSON.stringify([data, error?.message, error?.details]);
  recorder.searchForDecoys(result, { place: 'result', where: 'the result' });
  recorder.searchForDecoys(`${meta.logs.stdout} ${meta.logs.stderr}`, { place: 'log', where: 'the result' });
  if (meta.digest && meta.digest !== skill.digest) recorder.blindSpots.add('the skill changed during the review');
  return {
    call,
    envelope: withoutBulk(envelope),
    events: recorder.events,
    leaks: recorder.leaks,
    blindSpots: [...recorder.blindSpots],
  };
}
