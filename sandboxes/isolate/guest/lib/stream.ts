/** Implements `node:stream` with the readable-stream package, patched to match current Node. */
import './stream/errors.ts';
import './stream/backports.ts';
import './stream/adapters.ts';
import stream from 'readable-stream/lib/stream.js';
import { upgradeOutputsToStreams } from './process.ts';

upgradeOutputsToStreams(stream.Writable);

export const { promises } = stream;
export default stream;
