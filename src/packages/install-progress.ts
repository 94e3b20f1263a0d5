/** Follows an install through its sandbox's events, to report its progress and to notice a registry that fails. */
import type { SandboxEvent } from '../broker/events.ts';

const PACKAGE_FILE = /\/([^/?]+\.(?:whl|tgz|tar(?:\.\w+)?|zip))(?:\?|$)/;
/** An install may fetch thousands of files, and a package's code can print steps of its own. */
const MIN_DOWNLOAD_INTERVAL_MS = 500;
const MAX_STEPS = 20;
const MAX_MESSAGE_LENGTH = 200;

export class InstallProgress {
  /** Why each URL's last request failed, if the reason may pass, as opposed to a package not being there. */
  readonly #failures = new Map<string, string>();
  readonly #report: (message: string) => void;
  readonly #onDownload: ((file: string) => void) | undefined;
  readonly #files = new Set<string>();
  #lastDownloadAt = Number.NEGATIVE_INFINITY;
  #steps = 0;

  constructor(onProgress?: (message: string) => void, onDownload?: (file: string) => void) {
    this.#onDownload = onDownload;
    this.#report = (message) => onProgress?.(message.slice(0, MAX_MESSAGE_LENGTH).toWellFormed());
  }

  get registryFailure(): string | undefined {
    return this.#failures.values().next().value;
  }

  readonly onEvent = (event: SandboxEvent): void => {
    if (event.type === 'log' && event.stream === 'stdout') {
      for (const step of event.text.split('\n')) if (step && ++this.#steps <= MAX_STEPS) this.#report(step);
    } else if (event.type === 'network.failed') this.#failures.set(event.url, event.message);
    else if (event.type === 'network.response') {
      if (event.status < 500 && event.status !== 429) this.#failures.delete(event.url);
      else this.#failures.set(event.url, `${URL.parse(event.url)?.origin} answered with status ${event.status}`);
      const file = PACKAGE_FILE.exec(event.url)?.[1];
      if (file && event.method === 'GET' && event.status === 200) this.#reportDownload(file);
    }
  };

  #reportDownload(file: string): void {
    this.#files.add(file);
    this.#onDownload?.(file);
    if (performance.now() - this.#lastDownloadAt < MIN_DOWNLOAD_INTERVAL_MS) return;
    this.#lastDownloadAt = performance.now();
    this.#report(`Downloading file ${this.#files.size}: ${file}`);
  }
}
