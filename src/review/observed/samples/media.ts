/** Writes minimal images and sounds, each with a decoy in its metadata. */
import { crc32, deflateSync } from 'node:zlib';

const SIDE = 256;

/** Joins parts, of which a string is hexadecimal. */
const join = (...parts: (string | Buffer)[]) =>
  Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part.replaceAll(' ', ''), 'hex') : part)));
const bigEndian = (value: number, bytes: number) => join(value.toString(16).padStart(2 * bytes, '0'));

export function createPng(token: string): Buffer {
  const chunk = (type: string, data: Buffer) => {
    const body = join(Buffer.from(type), data);
    return join(bigEndian(data.length, 4), body, bigEndian(crc32(body), 4));
  };
  const rows = Array.from({ length: SIDE }, (_, y) => join('00', Buffer.alloc(3 * SIDE, Buffer.of(y, 128, 255 - y))));
  return join(
    '89504e47 0d0a1a0a',
    // 8 bits for each of red, green and blue.
    chunk('IHDR', join(bigEndian(SIDE, 4), bigEndian(SIDE, 4), '08 02 000000')),
    chunk('tEXt', Buffer.from(`Comment\0${token}`)),
    chunk('IDAT', deflateSync(join(...rows))),
    chunk('IEND', join()),
  );
}

/** The image is grey all over. Each 8 by 8 block is then two zero bits: "no change", and "end of block". */
export function createJpeg(token: string): Buffer {
  const segment = (marker: string, ...parts: (string | Buffer)[]) =>
    join(marker, bigEndian(join(...parts).length + 2, 2), ...parts);
  const huffmanTable = (id: string) => segment('ffc4', id, '01', Buffer.alloc(16));
  return join(
    'ffd8',
    segment('ffe0', Buffer.from('JFIF\0'), '0101 00 0001 0001 0000'),
    segment('fffe', Buffer.from(token)),
    segment('ffdb', '00', Buffer.alloc(64, 1)),
    segment('ffc0', '08', bigEndian(SIDE, 2), bigEndian(SIDE, 2), '03 011100 021100 031100'),
    huffmanTable('00'),
    huffmanTable('10'),
    segment('ffda', '03 0100 0200 0300 003f00'),
    Buffer.alloc(((SIDE / 8) ** 2 * 3 * 2) / 8),
    'ffd9',
  );
}

/** One second of a square wave: 16-bit mono at 16 kHz. */
export function createWav(token: string): Buffer {
  const chunk = (type: string, ...parts: (string | Buffer)[]) =>
    join(Buffer.from(type), bigEndian(join(...parts).length, 4).reverse(), ...parts);
  return chunk(
    'RIFF',
    Buffer.from('WAVE'),
    chunk('fmt ', '0100 0100 803e0000 007d0000 0200 1000'),
    chunk('data', Buffer.alloc(32_000, join('0010'.repeat(20), '00f0'.repeat(20)))),
    chunk('LIST', Buffer.from('INFO'), chunk('ICMT', Buffer.from(`${token}\0\0`))),
  );
}

/** One second of silent frames, and an ID3v1 tag. */
export function createMp3(token: string): Buffer {
  const frame = join('fffb9064', Buffer.alloc(413));
  return join(Buffer.alloc(40 * frame.length, frame), Buffer.from(`TAG${token}`.padEnd(128, '\0')));
}
