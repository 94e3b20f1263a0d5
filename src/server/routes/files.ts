/** Files on their way in and out. */
import { posix } from 'node:path';
import * as z from 'zod/mini';
import { Answer } from '../answers.ts';
import { piecesOf } from '../body.ts';
import { LARGEST_UPLOAD } from '../exchange.ts';
import { CALLERS, route } from '../route.ts';
import { anObject, id } from '../schemas.ts';

const encoded = (name: string) =>
  encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);

export const FILE_ROUTES = [
  route({
    method: 'POST',
    path: '/v1/files',
    summary: 'Upload a file. The answer\'s "file" goes in a call\'s "files", and the skill finds it under its name.',
    roles: CALLERS,
    query: { name: z.string() },
    takesBytes: true,
    answers: { 201: z.object({ file: z.string(), bytes: z.number(), sha256: z.string() }) },
    handle: async ({ exchange, who, query, raw }) =>
      new Answer(201, await exchange.upload(who.name, query.name, piecesOf(raw, LARGEST_UPLOAD))),
  }),
  route({
    method: 'GET',
    path: '/v1/files/{id}/{path}',
    summary: 'Download a file that your call with this id has written, or that you have uploaded.',
    roles: CALLERS,
    params: { id, path: z.string() },
    answers: { 200: 'application/octet-stream' },
    async handle({ exchange, who, params }) {
      const { content, bytes } = await exchange.download(who.name, params.id.toLowerCase(), params.path);
      // Whatever a skill has written, no browser shows it as a page of this origin.
      return new Answer(200, content, {
        'content-type': 'application/octet-stream',
        'content-length': String(bytes),
        'content-disposition': `attachment; filename*=UTF-8''${encoded(posix.basename(params.path))}`,
      });
    },
  }),
  route({
    method: 'DELETE',
    path: '/v1/files/{id}',
    summary: "Remove an upload, or a call's files, before their time.",
    roles: CALLERS,
    params: { id },
    answers: { 200: anObject },
    handle: ({ exchange, who, params }) => exchange.remove(who.name, params.id.toLowerCase()).then(() => ({})),
  }),
];
