import { StringDecoder } from 'string_decoder/lib/string_decoder.js';
import { toBuffer, viewOf } from './support/bytes.ts';

const { write } = StringDecoder.prototype;

// The package takes only a Buffer, where Node takes any view.
StringDecoder.prototype.write = function (data) {
  return typeof data === 'string' ? data : write.call(this, toBuffer(viewOf(data)));
};

export default { StringDecoder };
