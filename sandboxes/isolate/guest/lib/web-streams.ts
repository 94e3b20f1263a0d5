import * as streams from 'web-streams-polyfill';

export const { ReadableStream, TransformStream, WritableStream } = streams;
export default { ...streams };
