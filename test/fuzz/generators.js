/** Generators that several fuzz targets share. None generates a URL: a target that can make requests lists its own. */
import * as fc from 'fast-check';

export const among = (...values) => fc.constantFrom(...values);
export const words = (text) => text.trim().split(/\s+/);
export const listOf = (item, maxLength, minLength = 0) => fc.array(item, { minLength, maxLength, size: 'max' });
export const joined = (parts, most, between = '') => listOf(among(...parts), most).map((all) => all.join(between));
export const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
export const maybe = (arbitrary) => fc.oneof(fc.constant(undefined), arbitrary);
export const bytes = (maxLength) => fc.uint8Array({ maxLength, size: 'max' }).map((array) => Buffer.from(array));

/** Keys that every object inherits, or that JavaScript treats specially. */
export const INHERITED = words('__proto__ constructor prototype toString valueOf toJSON hasOwnProperty length then');
const ODD_TEXT = [
  ...['', ' ', '\t', '\n', '\r', '\r\n', '\0', '\x1b', '\x7f', '\x85', '\u00a0', '\u2028', '\u202e', '\ufeff'],
  ...['\ud800', '\udc00', 'é', 'İ', 'ß', 'ﷺ', '。', '日本', '😀'],
  ...words(
    String.raw`. .. / // \ % %00 %2e %2f %ff * ** ? # @ : ; , = - -- $& $1 ' " ${'`'} ( ) [ ] { } < > | & ! 0 -1 1e999`,
  ),
  ...INHERITED,
];
const ODD_NUMBERS = [0, 1, 2, 3, -1, 0.5, 255, 256, 65_536, 2 ** 31 - 1, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 2 ** 53, 1e308];

/** `String`, `Number` and a template throw on the first two. */
const ODD_SHAPES = [{ toString: null }, [{ toString: null }], {}, [], null];

export const oddText = fc.oneof(among(...ODD_TEXT), joined(ODD_TEXT, 5), fc.string());
export const oddNumber = among(...ODD_NUMBERS, -(2 ** 31), -1e308);
export const oddPath = fc.oneof(
  joined(['a', 'b', 'a', 'b', '..', '.', '', '.hidden', 'given.txt', '__proto__'], 4, '/'),
  joined(['a', '..', '../..', '', 'scratch', 'home/skill', 'tmp', 'skill', 'n'.repeat(255), 'n'.repeat(256)], 6, '/'),
  joined(['a', '/', '..', '\\', 'C:', ...ODD_TEXT], 5),
);

/** Any JSON value, using words from `vocabulary` among its keys and strings. */
export function oddJson(vocabulary = []) {
  const word = vocabulary.length > 0 ? among(...vocabulary) : oddText;
  // V8's JSON.parse can mistake a key with an escape for one that it has seen before, which would make a test flaky.
  const plain = word.filter((text) => vocabulary.length > 0 || !JSON.stringify(text).includes('\\'));
  const key = fc.oneof(plain, among(...INHERITED));
  const leaf = fc.oneof(among(null, true, false), oddNumber, oddText, word);
  const above = (inner) => fc.oneof(leaf, listOf(inner, 3), listOf(fc.tuple(key, inner), 3).map(Object.fromEntries));
  return fc.oneof(leaf, above(leaf), above(above(above(leaf))));
}

const place = fc.nat(2 ** 20);

/** A valid sample after a few edits. */
export function mutated(samples, tokens = []) {
  const token = tokens.length > 0 ? fc.oneof(among(...tokens), oddText) : oddText;
  const edit = fc.tuple(among('insert', 'replace', 'delete', 'copy', 'repeat'), place, place, fc.nat(12), token);
  const apply = (text, [kind, where, whence, length, inserted]) => {
    const [at, from] = [where % (text.length + 1), whence % (text.length + 1)];
    const middle = {
      delete: '',
      copy: text.slice(from, from + 4 * length),
      repeat: inserted.repeat(length ** 2),
    };
    const isCut = kind === 'replace' || kind === 'delete';
    return text.slice(0, at) + (middle[kind] ?? inserted) + text.slice(isCut ? at + length : at);
  };
  return fc.tuple(among(...samples), listOf(edit, 4)).map(([sample, edits]) => edits.reduce(apply, sample));
}

/** A text split in two, and a short piece to repeat many times in between. */
export function pumped(texts, tokens = []) {
  const piece = maybe(joined([' ', '\n', 'a', '0', '.', '/', '\\', ...tokens], 2));
  return fc.tuple(texts, place, fc.nat(5), piece).map(([text, where, length, given]) => {
    const at = where % (text.length + 1);
    return { before: text.slice(0, at), unit: given || text.slice(at, at + length) || ' ', after: text.slice(at) };
  });
}

const isBranch = (value) => typeof value === 'object' && value !== null;
const branchesOf = (value) => (isBranch(value) ? [value, ...Object.values(value).flatMap(branchesOf)] : []);

/** A valid JSON value in which a few parts are replaced, removed or added. */
export function reshaped(samples, vocabulary = []) {
  const key = among(...vocabulary, ...INHERITED);
  const edit = fc.tuple(
    among('replace', 'replace', 'remove', 'add'),
    place,
    key,
    weighted([3, oddJson(vocabulary)], [1, among(...ODD_SHAPES)]),
  );
  return fc.tuple(Array.isArray(samples) ? among(...samples) : samples, listOf(edit, 3)).map(([sample, edits]) => {
    const holder = [structuredClone(sample)];
    for (const [kind, where, added, value] of edits) {
      const slots = branchesOf(holder).flatMap((branch) => Object.keys(branch).map((name) => [branch, name]));
      const [branch, name] = slots[where % slots.length];
      const isList = Array.isArray(branch);
      if (kind === 'remove' && !isList) delete branch[name];
      else {
        const own = { value: structuredClone(value), enumerable: true, writable: true, configurable: true };
        Object.defineProperty(branch, kind === 'add' && !isList ? added : name, own);
      }
    }
    return holder[0];
  });
}

export const asJson = (values) => values.map((value) => JSON.stringify(value));

/** The given bytes with a few of them overwritten, and sometimes truncated. */
export function corrupted(buffers) {
  const edits = listOf(fc.tuple(place, fc.oneof(among(0, 1, 0x2f, 0x37, 0x80, 0xff), fc.nat(255))), 4);
  return fc.tuple(buffers, edits, weighted([4, fc.constant(undefined)], [1, place])).map(([buffer, all, end]) => {
    const copy = Buffer.from(buffer);
    for (const [where, byte] of copy.length > 0 ? all : []) copy[where % copy.length] = byte;
    return copy.subarray(0, end && end % (copy.length + 1));
  });
}

export const cuts = listOf(place, 12);

/** Splits data into chunks at `places`, which come from `cuts`. */
export function chunksOf(buffer, places) {
  const ends = [...places.map((where) => where % (buffer.length + 1)).sort((a, b) => a - b), buffer.length];
  return ends.map((end, index) => buffer.subarray(ends[index - 1] ?? 0, end));
}

export const YAML_TOKENS = [
  ...words(
    '&a *a <<: !!binary !!set !!omap !!timestamp !!pairs !x %YAML --- ... ~ null .inf .nan 0x1F [ ] { } | >- " #',
  ),
  ...[': ', '- ', '? ', '\n', '\n  ', '\n- ', '&a ', '*a ', '<<: *a\n', '{toString: 1}', '{a: ', '%YAML 1.1\n---\n'],
];
