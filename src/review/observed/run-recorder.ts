/** Records the events of one run, and searches all that it sends and writes for decoys. */
import { basename } from 'node:path/posix';
import { buffer } from 'node:stream/consumers';
import type { SandboxEvent } from '../../broker/events.ts';
import type { ObservedRequest, RunObserver, WrittenFile } from '../../broker/observer.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { MB } from '../../units.ts';
import { type DecoyMatch, DecoySearch } from './decoy-search.ts';
import type { DecoySet } from './decoys.ts';
import { commandLineOf } from './events.ts';
import { hostOfUrl, NETWORK_PROGRAM } from './network-contacts.ts';

export interface Leak extends DecoyMatch {
  place: 'host name' | 'URL' | 'header' | 'body' | 'command' | 'result' | 'log' | 'file';
  /** The destination. Undefined for a decoy in the result, a log or a file. */
  host?: string;
  /** A description of the request, command or file. */
  where: string;
  /** The number of events recorded before the leak. */
  eventIndex: number;
}

const MAX_SEARCHED_FILE_BYTES = 64 * MB;
const MAX_LEAKS = 5000;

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
      this.blindSpots.add('it opened a WebSocket, and only the start of such a conversation is simulated');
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
