/** Implements `structuredClone`. */
import { notProvided } from '../core/api.ts';
import { domError, invalidTypeError, requireArguments, validateObject } from './support/errors.ts';
import { lazy } from './support/lazy.ts';
import { defineValue, getTag } from './support/objects.ts';

type View = new (buffer: unknown, offset: number, length: number) => object;

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE =
  /^(Promise|Weak(Map|Set|Ref)|Symbol|(Async)?Generator|.* Iterator|URL(SearchParams)?|Re(quest|sponse)|Headers|FormData|(Readable|Writable|Transform)Stream)$/;
const VIEWS = globalThis as unknown as Record<string, View>;

const uncloneableError = (label: string) => domError('DataCloneError', `${label} could not be cloned.`);

function copyBuffer(buffer: ArrayBuffer): ArrayBuffer {
  if (buffer.detached) throw domError('DataCloneError', 'An ArrayBuffer is detached and could not be cloned.');
  const copy = new ArrayBuffer(buffer.byteLength, buffer.resizable ? { maxByteLength: buffer.maxByteLength } : {});
  new Uint8Array(copy).set(new Uint8Array(buffer));
  return copy;
}

function copyBlob(blob: import('./blob.ts').Blob): object {
  const { Blob, File } = lazy.blob();
  return blob instanceof File ? new File([blob], blob.name, blob) : new Blob([blob], blob);
}

function parseTransferList(options: unknown): ArrayBuffer[] {
  validateObject('options', options ?? {});
  const list = Reflect.get(options ?? {}, 'transfer') ?? [];
  if (typeof list !== 'object' || !list[Symbol.iterator])
    throw invalidTypeError('options.transfer', 'an iterable', list);
  return [...list].map((item, index, all) => {
    if (item instanceof ArrayBuffer && !item.detached && all.indexOf(item) === index) return item;
    if (getTag(item).endsWith('Stream')) throw notProvided('Transferring a stream');
    throw domError('DataCloneError', 'Found invalid object in transferList.');
  });
}

/** Copies an object that has no members to clone recursively. Returns undefined for any other object. */
function copyLeaf(value: object, clone: (value: unknown) => unknown): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return copyBuffer(value);
  // Check the tag first, so that the `blob` library module is not loaded needlessly.
  if (/^(Blob|File)$/.test(getTag(value)) && value instanceof lazy.blob().Blob) return copyBlob(value);
  if (value instanceof Error && getTag(value) === 'DOMException') return domError(value.name, value.message);
  if (value instanceof SharedArrayBuffer) return value;
  if ([Number, String, Boolean, BigInt].some((Box) => value instanceof Box)) return Object(value.valueOf());
  if (!ArrayBuffer.isView(value)) return undefined;
  const Type = VIEWS[getTag(value)] as View;
  return new Type(clone(value.buffer), value.byteOffset, Number(Reflect.get(value, 'length') ?? value.byteLength));
}

export function structuredClone(...args: [root?: unknown, options?: unknown]): unknown {
  requireArguments(args, 'value');
  const transfers = parseTransferList(args[1]);
  const copies = new Map<object, object>();

  /** Each copy is registered before its members are cloned, so that cycles are preserved. */
  function remember<Copy extends object>(value: object, copy: Copy): Copy {
    copies.set(value, copy);
    return copy;
  }

  function cloneError(value: Error): Error {
    const copy = remember(value, new (ERRORS.find(({ name }) => name === value.name) ?? Error)(value.message));
    defineValue(copy, 'stack', value.stack);
    if (Object.hasOwn(value, 'cause')) defineValue(copy, 'cause', clone(value.cause));
    return copy;
  }

  function clone(value: unknown): unknown {
    if (typeof value === 'function' || typeof value === 'symbol') throw uncloneableError(String(value));
    if (typeof value !== 'object' || value === null) return value;
    const existing = copies.get(value) ?? copyLeaf(value, clone);
    if (existing) return remember(value, existing);
    if (value instanceof Error) return cloneError(value);
    if (value instanceof Map) {
      const copy = remember(value, new Map());
      for (const [key, member] of [...value]) copy.set(clone(key), clone(member));
      return copy;
    }
    if (value instanceof Set) {
      const copy = remember(value, new Set());
      for (const member of [...value]) copy.add(clone(member));
      return copy;
    }
    if (UNCLONEABLE.test(getTag(value))) throw uncloneableError(`#<${getTag(value)}>`);
    const copy = remember(value, Array.isArray(value) ? new Array(value.length) : {});
    for (const [key, member] of Object.entries(value)) {
      // Assigning to an inherited name, such as `__proto__`, could run a setter.
      if (key in copy) defineValue(copy, key, clone(member), true);
      else Reflect.set(copy, key, clone(member));
    }
    return copy;
  }

  const result = clone(args[0]);
  for (const buffer of transfers) buffer.transfer(0);
  return result;
}
