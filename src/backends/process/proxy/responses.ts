/** Writes the broker's responses and errors to a process. */
import type { ServerResponse } from 'node:http';
import { type Header, type IncomingResponse, omitHeaders } from '../../../broker/http/messages.ts';
import { getErrorMessage, SandboxError } from '../../../errors.ts';
import { type EntryPoint, hintFor } from '../../../hints.ts';

const HOP_BY_HOP_HEADER = /^(connection|keep-alive|transfer-encoding|trailer|upgrade|proxy-.*)$/i;

type Head = Omit<IncomingResponse, 'body'>;

/** Sends the status line and the headers unchanged, working around two places where Node corrupts non-ASCII bytes. */
export function sendHead(response: ServerResponse, { status, statusText, headers }: Head): void {
  const forwarded = omitHeaders(headers, HOP_BY_HOP_HEADER);
  // Node decodes a Content-Disposition that comes after Content-Length and then rejects it, so the length goes last.
  const isLength = ([name]: Header) => Number(/^content-length$/i.test(name));
  if (forwarded.some(([name]) => /^content-disposition$/i.test(name)))
    forwarded.sort((a, b) => isLength(a) - isLength(b));
  response.sendDate = false;
  response.writeHead(status, Buffer.from(statusText).toString('latin1'), forwarded.flat());
  // `flushHeaders` would encode each byte again.
  response.write(Buffer.alloc(0));
}

/** For a connection that Node's server has handed over. Unless the status is 101, the body ends with the connection. */
export function formatHead({ status, statusText, headers }: Head): Buffer {
  const sent = status === 101 ? headers : [...omitHeaders(headers, HOP_BY_HOP_HEADER), ['Connection', 'close']];
  const lines = sent.map(([name, value]) => `${name}: ${value}\r\n`).join('');
  return Buffer.concat([Buffer.from(`HTTP/1.1 ${status} ${statusText}\r\n`), Buffer.from(`${lines}\r\n`, 'latin1')]);
}

/** Many clients show only the status line, so the status text says that the sandbox denied the request. */
export function toErrorResponse(error: unknown, entryPoint: EntryPoint): IncomingResponse<Buffer[]> {
  const isRefusal = error instanceof SandboxError;
  const body = Buffer.from(
    isRefusal ? `${error.code}: ${error.message}\n${hintFor(error, entryPoint)}\n` : `${getErrorMessage(error)}\n`,
  );
  const headers: Header[] = [
    ['content-type', 'text/plain; charset=utf-8'],
    ['content-length', String(body.length)],
  ];
  if (!isRefusal) return { status: 502, statusText: 'Bad Gateway', headers, body: [body] };
  headers.push(['x-sandbox-error', error.code]);
  return { status: 403, statusText: 'Forbidden by the sandbox policy', headers, body: [body] };
}
