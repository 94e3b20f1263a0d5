/** Builds archives byte by byte, because real tools cannot create malformed ones. */
import { crc32, deflateRawSync } from 'node:zlib';

const numbers = (...fields) =>
  Buffer.concat(
    fields.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    }),
  );

/** `size`, `crc` and `offset` override the true values. */
export function zip(entries) {
  const [body, directory] = [[], []];
  let at = 0;
  for (const { name, data = '', mode = 0, flags = 0, method = 8, size, crc, offset = at } of entries) {
    const [path, content] = [Buffer.from(name), Buffer.from(data)];
    const stored = method === 8 ? deflateRawSync(content) : content;
    const sizes = numbers([4, crc ?? crc32(content)], [4, stored.length], [4, size ?? content.length]);
    const common = [numbers([2, 20], [2, flags], [2, method], [4, 0]), sizes, numbers([2, path.length], [2, 0])];
    const local = Buffer.concat([numbers([4, 0x04034b50]), ...common, path, stored]);
    const place = numbers([6, 0], [2, 0], [2, mode], [4, offset]);
    directory.push(numbers([4, 0x02014b50], [2, mode ? 0x314 : 20]), ...common, place, path);
    body.push(local);
    at += local.length;
  }
  const listed = Buffer.concat(directory);
  const counts = numbers([2, entries.length], [2, entries.length], [4, listed.length], [4, at], [2, 0]);
  return Buffer.concat([...body, listed, numbers([4, 0x06054b50], [4, 0]), counts]);
}

export function tarEntry({ name, data = '', type = '0', mode = 0o644, link = '', size }) {
  const content = Buffer.from(data);
  const header = Buffer.alloc(512);
  header.write(name, 0, 100);
  header.write(mode.toString(8), 100);
  header.write((size ?? content.length).toString(8), 124);
  header.write(`        ${type}${link}`, 148);
  header.write('ustar\u000000', 257);
  header.write(`${header.reduce((sum, byte) => sum + byte).toString(8)}\0`, 148);
  return Buffer.concat([header, content, Buffer.alloc(-content.length & 511)]);
}

export const tar = (entries) => Buffer.concat([...entries.map(tarEntry), Buffer.alloc(1024)]);

/** An extended header, which sets a field of the next entry. */
export function pax(key, value) {
  const record = ` ${key}=${value}\n`;
  const bytes = Buffer.byteLength(record);
  return { name: 'pax', type: 'x', data: `${bytes + String(bytes + String(bytes).length).length}${record}` };
}
