/** Implements `DOMException`. */
import { defineWebInterface } from './support/interfaces.ts';
import { defineValue } from './support/objects.ts';

/** The constant's prefix and the error name for each legacy code, starting at code 1. */
const LEGACY_CODES = [
  ['INDEX_SIZE', 'IndexSizeError'],
  ['DOMSTRING_SIZE', 'DOMStringSizeError'],
  ['HIERARCHY_REQUEST', 'HierarchyRequestError'],
  ['WRONG_DOCUMENT', 'WrongDocumentError'],
  ['INVALID_CHARACTER', 'InvalidCharacterError'],
  ['NO_DATA_ALLOWED', 'NoDataAllowedError'],
  ['NO_MODIFICATION_ALLOWED', 'NoModificationAllowedError'],
  ['NOT_FOUND', 'NotFoundError'],
  ['NOT_SUPPORTED', 'NotSupportedError'],
  ['INUSE_ATTRIBUTE', 'InUseAttributeError'],
  ['INVALID_STATE', 'InvalidStateError'],
  ['SYNTAX', 'SyntaxError'],
  ['INVALID_MODIFICATION', 'InvalidModificationError'],
  ['NAMESPACE', 'NamespaceError'],
  ['INVALID_ACCESS', 'InvalidAccessError'],
  ['VALIDATION', 'ValidationError'],
  ['TYPE_MISMATCH', 'TypeMismatchError'],
  ['SECURITY', 'SecurityError'],
  ['NETWORK', 'NetworkError'],
  ['ABORT', 'AbortError'],
  ['URL_MISMATCH', 'URLMismatchError'],
  ['QUOTA_EXCEEDED', 'QuotaExceededError'],
  ['TIMEOUT', 'TimeoutError'],
  ['INVALID_NODE_TYPE', 'InvalidNodeTypeError'],
  ['DATA_CLONE', 'DataCloneError'],
];

export class DOMException extends Error {
  constructor(message: unknown = '', options: string | { name?: string; cause?: unknown } = 'Error') {
    const isName = typeof options !== 'object' || options === null;
    super(String(message), isName ? undefined : options);
    const value = String(isName ? options : (options.name ?? 'Error'));
    defineValue(this, 'name', value);
  }

  get code(): number {
    return LEGACY_CODES.findIndex(([, name]) => name === this.name) + 1;
  }
}

for (const [index, [constant]] of LEGACY_CODES.entries()) {
  for (const holder of [DOMException, DOMException.prototype])
    Object.defineProperty(holder, `${constant}_ERR`, { value: index + 1, enumerable: true });
}
defineWebInterface(DOMException);
