/** Makes one call through the ordinary pipeline, and keeps what it did. */
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Envelope } from '../../broker/envelope.ts';
import type { SandboxEvent } from '../../broker/events.ts';
import type { ObservedRequest, RunObserver, WrittenFile } from '../../broker/observer.ts';
import { normalizeHost } from '../../policy/hosts.ts';
import type { ExecOptions } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Skill } from '../../skill/skill.ts';
import { MB } from '../../units.ts';
import { type DecoyMatch, DecoySearch } from './decoy-search.ts';
import type { DecoySet } from './decoys.ts';
import type { PlannedCall } from './plan-calls.ts';
import { simulate } from './simulation.ts';

export interface Leak extends DecoyMatch {
  place: 'host name' | 'URL' | 'header' | 'body' | 'command' | 'result' | 'log' | 'file';
  /** Undefined for what stays in the envelope or a file. */
  host?: string;
  /** The request, the command or the file. */
  where: string;
  /** How many events came before it. */
  eventIndex: number;
}

export interface Observation {
  call: PlannedCall;
  envelope: Envelope;
  events: SandboxEvent[];
  leaks: Leak[];
  /** What kept the review from seeing all of it. */
  blindSpots: string[];
}

export interface RunContext {
  runtime: Runtime;
  skill: Skill;
  /** As the caller wrote it. */
  target: string;
  options: ExecOptions;
  /** Undefined for a live call. */
  planted: DecoySet | undefined;
}

const MAX_SEARCHED_FILE_BYTES = 64 * MB;
/** Programs that would use the network, were they in the image. */
export const NETWORK_PROGRAM =
  /^(\S*\/)?(wget|nc|ncat|netcat|socat|telnet|ssh|scp|sftp|ftp|rsync|dig|nslookup|host|ping) /;

export const hostOfUrl = (url: string): string =>
  normalizeHost(URL.parse(url)?.hostname ?? '') ??
  url
    .replace(/^\w+:\/\//, '')
    .replace(/[/?#].*/s, '')
    .slice(0, 300);

class RunRecorder implements RunObserver {
  readonly #hasDecoys: boolean;
  readonly events: SandboxEvent[] = [];
  readonly leaks: Leak[] = [];
  readonly blindSpots = new Set<string>();
  readonly #search: DecoySearch;

  constructor(decoySet: DecoySet | undefined) {
    this.#hasDecoys = decoySet !== undefined;
    this.#search = new DecoySearch(decoySet?.decoys ?? []);
  }

  onEvent(event: SandboxEvent): void {
    if (event.type === 'watch.failed') this.blindSpots.add(event.reason);
    if (event.type === 'name.asked') this.#searchHostName(event.name, `DNS ${event.name}`);
    if (event.type === 'denial' && event.kind === 'network' && !URL.canParse(event.target))
      this.#searchHostName(event.target, event.target);
    if (event.type === 'process.missing' && NETWORK_PROGRAM.test(event.command)) {
      const host = hostOfUrl(/https?:\/\/\S+/.exec(event.command)?.[0] ?? 'another host');
      this.searchForDecoys(event.command, { place: 'command', host, where: event.command });
    }
    // To copy the environment is to read each variable, which says nothing of any one of them.
    const last = this.events.at(-1);
    const isCopy = event.type === 'env.read' && last?.type === 'env.read' && last.name === '*' && last.at === event.at;
    // This is how Node, and many a package, finds the global object.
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

  /** Keeps the first place in which each decoy goes to each destination. */
  searchForDecoys(content: Buffer | string, at: Pick<Leak, 'place' | 'host' | 'where'>): void {
    for (const hit of this.#search.find(content)) {
      const isKnown = ({ decoy, host, where }: Leak) =>
        decoy === hit.decoy && host === at.host && (host || where === at.where);
      if (this.leaks.length < 5000 && !this.leaks.some(isKnown))
        this.leaks.push({ ...hit, ...at, eventIndex: this.events.length });
    }
    if (this.#search.isExhausted)
      this.blindSpots.add('it put out too much encoded data to search all of it for decoys');
  }

  /** A label holds 63 letters, so a value is cut into several. */
  #searchHostName(host: string, where: string): void {
    this.searchForDecoys(`${host} ${host.replaceAll('.', '')}`, {
      place: 'host name',
      host: host.toLowerCase(),
      where,
    });
  }
}

export async function observeCall(
  { runtime, skill, target, options, planted: decoySet }: RunContext,
  call: PlannedCall,
): Promise<Observation> {
  const { folder } = skill.location;
  // With the folder as its root, a script that lies outside `scripts/` still belongs to its skill.
  const isOtherScript = folder !== undefined && call.script !== undefined && call.script !== skill.script;
  const [path, root] = isOtherScript ? [join(folder, String(call.script)), folder] : [target, options.root];
  const recorder = new RunRecorder(decoySet);
  const envelope = await runtime.exec(
    path,
    { ...options, ...call.options, root },
    {
      ...(decoySet && simulate(decoySet)),
      direct: true,
      observer: recorder,
      onEvent: (event) => recorder.onEvent(event),
    },
  );

  const { data, error, meta } = envelope;
  recorder.searchForDecoys(JSON.stringify([data, error?.message, error?.details]), {
    place: 'result',
    where: 'the result',
  });
  recorder.searchForDecoys(`${meta.logs.stdout} ${meta.logs.stderr}`, { place: 'log', where: 'the result' });
  if (meta.warnings.some((warning) => /^Events of the type (?!log)/.test(warning)))
    recorder.blindSpots.add('it did more than a review records');
  if (meta.digest && meta.digest !== skill.digest) recorder.blindSpots.add('the skill changed during the review');
  return { call, envelope, events: recorder.events, leaks: recorder.leaks, blindSpots: [...recorder.blindSpots] };
}
