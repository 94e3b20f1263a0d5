/** Node's own streams, as npm's `readable-stream` packages them. */
import stream from 'readable-stream/lib/ours/browser.js';

export const { promises } = stream;
export default stream;
