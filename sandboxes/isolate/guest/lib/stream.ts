/** Node's own streams, as npm's `readable-stream` packages them, brought up to date. */
import './stream/errors.ts';
import './stream/updates.ts';
import './stream/adapters.ts';
import stream from 'readable-stream/lib/stream.js';
import { makeOutputsStreams } from './process.ts';

makeOutputsStreams(stream.Writable);

export const { promises } = stream;
export default stream;
