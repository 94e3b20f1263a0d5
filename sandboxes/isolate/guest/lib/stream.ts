/** Node's own streams, as npm's `readable-stream` packages them, brought up to date. */
import './stream/errors.ts';
import './stream/backports.ts';
import './stream/adapters.ts';
import stream from 'readable-stream/lib/stream.js';
import { upgradeOutputsToStreams } from './process.ts';

upgradeOutputsToStreams(stream.Writable);

export const { promises } = stream;
export default stream;
