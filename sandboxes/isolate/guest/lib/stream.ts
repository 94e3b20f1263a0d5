/** Node's own streams, as npm's `readable-stream` packages them. */
import stream from 'readable-stream/lib/ours/browser.js';

// The package leaves out Node's adapters. This one is how a download is saved, and iterating does the same work.
stream.Readable.fromWeb = (source, options) => stream.Readable.from(source, { objectMode: false, ...options });

export const { promises } = stream;
export default stream;
