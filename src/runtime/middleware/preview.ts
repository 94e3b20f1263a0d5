/** A large result comes back as its start, and the whole is kept to be read in pages. */
import { getErrorMessage } from '../../errors.ts';
import { KB } from '../../units.ts';
import type { Middleware, ResolvedCall } from '../services.ts';
import { toStoredEnvelope } from './stored-envelope.ts';

/** As much of `bytes` as is whole characters. */
export const decodeWholeCharacters = (bytes: Uint8Array): string =>
  new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: true });

/** The second byte of a character, and each after it, is 10xxxxxx. */
export const isContinuationByte = (byte = 0): boolean => byte >> 6 === 2;

export const preview: Middleware<ResolvedCall> = async ({ store }, { execution, policy }, next) => {
  const { call, parent, meta } = execution;
  const maxBytes = call.preview ?? policy.preview;
  // A skill that calls another needs the whole, and could not read a page.
  if (maxBytes === 'off' || parent || call.tap) return next();
  const envelope = await next();
  const toText = (data: unknown) => (typeof data === 'string' ? data : JSON.stringify(data));
  if (Buffer.byteLength(toText(envelope.data)) <= maxBytes) return envelope;

  const stored = toStoredEnvelope(execution, envelope);
  const [reference, whole] = [meta.executionId, Buffer.from(toText(stored.data))];
  try {
    store.results.save(reference, call.caller, whole);
  } catch (error) {
    envelope.meta.warnings.push(`The result is given whole, as it could not be stored. ${getErrorMessage(error)}`);
    return envelope;
  }
  const start = decodeWholeCharacters(whole.subarray(0, maxBytes));
  const format = typeof envelope.data === 'string' ? 'text' : 'json';
  const data = { preview: start, format, bytes: whole.length, reference, nextOffset: Buffer.byteLength(start) };
  const { stdout, stderr } = envelope.meta.logs;
  // A program's stdout is the result once more.
  const logs = { stdout: envelope.meta.exitCode === null ? stdout : `${start.slice(0, KB)}[cut: see data]`, stderr };
  return { ...envelope, data, meta: { ...envelope.meta, reference, logs, warnings: stored.meta.warnings } };
};
