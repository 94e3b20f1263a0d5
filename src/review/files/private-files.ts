/** Removes the values from files such as `.env`, which may hold the secrets of the person who runs the review. */
import { READER_LIMITS } from '../static/limits.ts';
import type { ReviewedFile } from './reviewed-file.ts';

const PRIVATE_FILE =
  /(^|\/)\.(env(rc|[._-][^/]*)?|[^/]*\.env|dev\.vars|npmrc|yarnrc(\.yml)?|pypirc|netrc|git\/config|pgpass|[\w-]*(secret|token|key|credential|password|cookie|auth)s?(\.(json|txt|ya?ml))?|(aws|ssh|gnupg|kube|docker|secrets)\/.*)$/i;
const TEMPLATE = /\.(example|sample|template|dist)$/i;
/** A line of base64 that ends in `=` is not a name. */
const ASSIGNED_NAME = /^[ \t]{0,16}(?:export )?(?:[A-Z][A-Z\d_]{0,63}|[a-z][a-z_-]{0,63}) ?=(?!=)/;

/** `isPrivate` says that the file may be the user's own, whatever its name. */
export function hideValues(path: string, file: ReviewedFile, isPrivate = false): ReviewedFile {
  if (file.privateBytes || !(isPrivate || (PRIVATE_FILE.test(path) && !TEMPLATE.test(path)))) return file;
  const lines = new TextDecoder().decode(file.bytes.subarray(0, READER_LIMITS.fileBytes)).split('\n');
  const hidden = lines.map((line) => (line.trim() ? `${ASSIGNED_NAME.exec(line)?.[0] ?? ''}…` : ''));
  return { ...file, bytes: Buffer.from(hidden.join('\n')), privateBytes: file.bytes };
}
