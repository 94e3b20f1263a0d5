/**
 * Packs many files into one stream between the host and the agent. Each entry is a frame, and a large file goes on in
 * `bytes` frames. Files are read synchronously, because for a small one the thread pool costs more than the read.
 */
import { closeSync, readSync } from 'node:fs';
import { KB } from '../../units.ts';
import { encodeFrame, FrameReader } from '../isolate/frames.ts';
import type { ChangeFrame, InputFrame } from './protocol.ts';

const CHUNK_BYTES = 256 * KB;
/** Bounds how long one batch of tiny files keeps the event loop busy. */
const MAX_BATCH_FRAMES = 128;
const readBuffer = Buffer.allocUnsafe(CHUNK_BYTES);

type FileHeader = Extract<InputFrame | ChangeFrame, { op: 'file' }>;
/** Returns no bytes at the end of the file. */
type ReadChunk = (position: number, length: number) => Buffer;

export const encodeEntry = (header: InputFrame | ChangeFrame): Buffer => encodeFrame(header);

export function* encodeFile(header: FileHeader, read: ReadChunk): Generator<Buffer> {
  for (let position = 0; ; ) {
    const chunk = read(position, CHUNK_BYTES);
    if (position === 0 || chunk.length > 0) yield encodeFrame(position === 0 ? header : { op: 'bytes' }, chunk);
    if (chunk.length === 0) return;
    position += chunk.length;
  }
}

/** The result is valid only until the next call. */
export const readChunk = (descriptor: number, position: number): Buffer =>
  readBuffer.subarray(0, readSync(descriptor, readBuffer, 0, CHUNK_BYTES, position));

/** Closes the descriptor. */
export function* encodeOpenFile(header: FileHeader, descriptor: number): Generator<Buffer> {
  try {
    yield* encodeFile(header, (position) => readChunk(descriptor, position));
  } finally {
    closeSync(descriptor);
  }
}

/** Joins small frames, because each write to the stream has a fixed cost. */
export function* batchFrames(frames: Iterable<Buffer>): Generator<Buffer> {
  const batch: Buffer[] = [];
  let bytes = 0;
  for (const frame of frames) {
    bytes += frame.length;
    if (batch.push(frame) < MAX_BATCH_FRAMES && bytes < CHUNK_BYTES) continue;
    yield Buffer.concat(batch.splice(0));
    bytes = 0;
  }
  if (batch.length > 0) yield Buffer.concat(batch);
}

export const createFileFrameReader = (): FrameReader => Object.assign(new FrameReader(), { maxBodyBytes: CHUNK_BYTES });
