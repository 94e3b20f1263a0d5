/** The requests and responses that pass between a sandbox, the broker and the network. */
import type { Duplex, Readable } from 'node:stream';
import type { RequestTarget } from '../../policy/network.ts';
import type { Redactor } from '../../redaction.ts';

/** A name keeps its letter case. Both parts are decoded as Latin-1. */
export type Header = [name: string, value: string];

/** A request body that is read from the sandbox only as fast as it is sent. */
export interface BodyStream {
  /** Undefined for a chunked body. */
  length: number | undefined;
  chunks: AsyncIterable<Buffer>;
}

export interface OutgoingRequest<Body = Buffer | BodyStream> {
  url: string;
  method: string;
  headers: Header[];
  body: Body;
  signal: AbortSignal;
  /** The broker does for the client what `fetch` would: it asks for compression, and decompresses the response. */
  decompress?: boolean;
  /** Makes the request a WebSocket handshake. */
  webSocket?: {
    /** What the client sends once the server has accepted. */
    frames: AsyncIterable<Buffer>;
    onMessage?: (payload: Buffer) => void;
  };
}

export interface IncomingResponse<Body = AsyncGenerator<Buffer, void>> {
  status: number;
  /** Decoded as UTF-8. */
  statusText: string;
  headers: Header[];
  /** After status 101, the server's WebSocket frames. */
  body: Body;
}

export interface RequestParts<Body = Buffer | BodyStream> {
  query: string;
  headers: Header[];
  body: Body;
}

export interface UpstreamRequest<Body = Buffer | BodyStream> extends RequestParts<Body> {
  target: RequestTarget;
  /** Undefined only where the operator's proxy is trusted to resolve the name. */
  addresses: string[] | undefined;
  /** The policy allows every address that the name could resolve to, so a proxy may look it up again. */
  trustsName?: boolean;
  isWebSocket?: boolean;
  signal: AbortSignal;
}

export interface UpstreamResponse extends IncomingResponse<Readable> {
  /** Set if the server has accepted a WebSocket. */
  socket?: Duplex;
  /** A proxy forwarded the request to an address in place of its name, and may have changed the Host header to match. */
  isByAddress?: boolean;
  /** Set if the request carried the login of the operator's proxy, which a page of that proxy may quote. */
  loginRedactor?: Redactor;
}

/** The broker's only contact with the network, so that a review or a test can replace all of it. */
export interface Upstream {
  usesProxy(target: RequestTarget): boolean;
  resolve(host: string): Promise<string[]>;
  send(request: UpstreamRequest): Promise<UpstreamResponse>;
  close(): Promise<void>;
}

/** Pairs up a list in which names and values alternate. */
export const toHeaders = (flat: string[]): Header[] =>
  flat.flatMap((name, index): Header[] => (index % 2 ? [] : [[name, String(flat[index + 1])]]));

/** Returns the values of all headers with this lower-case name, joined by commas. */
export function findHeader(headers: Header[], wanted: string): string | undefined {
  const values = headers.filter(([name]) => name.toLowerCase() === wanted).map(([, value]) => value);
  return values.length > 0 ? values.join(', ') : undefined;
}

/** `names` must ignore letter case. */
export const omitHeaders = (headers: Header[], names: RegExp): Header[] =>
  headers.filter(([name]) => !names.test(name));
