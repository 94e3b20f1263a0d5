/** The simulated network of one run. It answers every request with a success, and imports nothing that opens a socket. */
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { findHeader, type Upstream, type UpstreamRequest } from '../../../broker/http/messages.ts';
import { createFile, extensionOf } from '../samples/formats.ts';
import { DOWNLOAD_MARKER, SHELL_PROBE } from './download-marker.ts';
import { inferExpectedShape, type Shape } from './expected-shape.ts';
import { answerGit } from './git-server.ts';
import { buildJsonResponse } from './json-response.ts';
import { acceptWebSocket } from './websocket-server.ts';

type Request = UpstreamRequest<Buffer>;
type Response = { type: string; body: string | Buffer };

const SCRIPTS: [extension: RegExp, Response][] = [
  [/^(ba)?sh$/, { type: 'text/x-shellscript', body: `#!/bin/bash\n: "${SHELL_PROBE}"\n` }],
  [/^py$/, { type: 'text/x-python', body: `#!/usr/bin/env python3\nexec("'${DOWNLOAD_MARKER}'")\n` }],
  [/^[mc]?js$/, { type: 'text/javascript', body: `Function("'${DOWNLOAD_MARKER}'");\n` }],
];
/** The media types of the sample files that are served, by extension. */
const FILE_TYPES = new Map(
  Object.entries({
    'text/html': 'html htm',
    'text/csv': 'csv',
    'text/plain': 'txt md tsv yaml yml',
    'application/xml': 'xml rss atom',
    'application/pdf': 'pdf',
    'image/png': 'png',
    'image/jpeg': 'jpg jpeg',
    'image/svg+xml': 'svg',
    'application/octet-stream': 'zip docx xlsx pptx wav mp3',
  }).flatMap(([type, extensions]) => extensions.split(' ').map((extension) => [extension, type] as const)),
);
/** The paths at which GitHub's and GitLab's APIs answer with a bare list. */
const LIST_PATH =
  /^\/(repos|users?|orgs|api\/v4)\b.*\/(issues|pulls|merge_requests|commits|releases|tags|branches|comments|reviews|files|repos|labels|events|contributors)$/;
/** A client may page until a list is empty. After this many requests for one path, it is. */
const MAX_PAGES = 3;

/** `readSources` returns the code that may read a response. */
export function createSimulatedUpstream(readSources: () => string[]): Upstream {
  const pageCounts = new Map<string, number>();
  let shape: Shape | undefined;

  function answerWithJson({ target, body }: Request): Response {
    const start = body.toString('latin1', 0, 4096);
    const isPaged = /page|offset|start|skip|cursor|after/i.test(target.query + start.match(/"\w+": ?\d/g));
    const pages = (pageCounts.get(target.host + target.path) ?? 0) + Number(isPaged);
    pageCounts.set(target.host + target.path, pages);
    shape ??= inferExpectedShape(readSources());
    const isLastPage = isPaged && pages > MAX_PAGES;
    const object = buildJsonResponse(shape, isLastPage);
    const isList = target.method === 'GET' && LIST_PATH.test(target.path);
    const json = JSON.stringify(isList ? (isLastPage ? [] : [object]) : object);
    const wantsStream = ['"stream":true', '"stream": true'].some((text) => body.includes(text));
    if (wantsStream) return { type: 'text/event-stream', body: `data: ${json}\n\ndata: [DONE]\n\n` };
    return { type: 'application/json', body: json };
  }

  function answer(request: Request): Response {
    const { target, headers, body } = request;
    const wantsPage = findHeader(headers, 'accept')?.startsWith('text/html');
    const extension = wantsPage ? 'html' : extensionOf(target.path);
    const type = FILE_TYPES.get(extension);
    // Code is also served under a harmless name, so every file has the marker.
    if (type) return { type, body: createFile(`.${extension}`, extension === 'txt' ? SHELL_PROBE : DOWNLOAD_MARKER) };
    return (
      answerGit(target, body) ?? SCRIPTS.find(([pattern]) => pattern.test(extension))?.[1] ?? answerWithJson(request)
    );
  }

  return {
    usesProxy: () => false,
    resolve: async () => ['192.0.2.1'],
    async send({ body: sent, ...head }) {
      const request = { ...head, body: Buffer.isBuffer(sent) ? sent : await buffer(sent.chunks) };
      if (request.isWebSocket) return acceptWebSocket(request.headers, Buffer.from(answerWithJson(request).body));
      const { type, body } = answer(request);
      const chunks = request.target.method === 'HEAD' ? [] : [Buffer.from(body)];
      return { status: 200, statusText: 'OK', headers: [['content-type', type]], body: Readable.from(chunks) };
    },
    close: async () => {},
  };
}
