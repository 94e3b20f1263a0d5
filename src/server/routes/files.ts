/** The routes that upload, download and delete files. */
import { posix } from 'node:path';
import * as z from 'zod/mini';
import { readChunks } from '../body.ts';
import { MAX_UPLOAD_BYTES } from '../caller-files.ts';
import { HttpResponse } from '../responses.ts';
import { CALLER_ROLES, defineRoute } from '../route.ts';
import { id, objectSchema } from '../schemas.ts';

const encodeFileName = (name: string) =>
  encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);

export const FILE_ROUTES = [
  defineRoute('POST', '/v1/files', {
    summary: "Upload a file. Pass the response's `file` in a call's `files`, and the skill finds it under `name`.",
    roles: CALLER_ROLES,
    query: { name: z.string().check(z.describe("The file's relative path in the skill's working directory.")) },
    hasRawBody: true,
    responses: { 201: z.object({ file: z.string(), bytes: z.number(), sha256: z.string() }) },
    handle: async ({ files, identity, query, raw }) =>
      new HttpResponse(201, await files.upload(identity.name, query.name, readChunks(raw, MAX_UPLOAD_BYTES))),
  }),
  defineRoute('GET', '/v1/files/{id}/{path}', {
    summary: 'Download a file that you uploaded, or that one of your calls wrote.',
    roles: CALLER_ROLES,
    params: { id, path: z.string() },
    responses: { 200: 'application/octet-stream' },
    async handle({ files, identity, params }) {
      const { content, bytes } = await files.download(identity.name, params.id.toLowerCase(), params.path);
      // These headers stop a browser from rendering a skill's output as a page of this origin.
      return new HttpResponse(200, content, {
        'content-type': 'application/octet-stream',
        'content-length': String(bytes),
        'content-disposition': `attachment; filename*=UTF-8''${encodeFileName(posix.basename(params.path))}`,
      });
    },
  }),
  defineRoute('DELETE', '/v1/files/{id}', {
    summary: "Delete an upload, or a call's output files, before they expire.",
    roles: CALLER_ROLES,
    params: { id },
    responses: { 200: objectSchema },
    handle: ({ files, identity, params }) => files.remove(identity.name, params.id.toLowerCase()).then(() => ({})),
  }),
];
