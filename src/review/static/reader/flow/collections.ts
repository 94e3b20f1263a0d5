/** Models lists and dictionaries: looking up an entry, looping, and the methods that change or convert them. */
import type { LibraryCall, Value } from './value.ts';
import { addTaints, deriveValue, eitherValue, listValue, textValue, toPattern, UNKNOWN_VALUE } from './value.ts';

const MAX_ITEMS = 200;

const withoutLabel = (value: Value): Value => (value.label === undefined ? value : { ...value, label: undefined });
/** The elements of a list. Any other value stands for its own elements. */
const elementsOf = (value: Value): Value[] => {
  if ((value.items?.length ?? 0) > MAX_ITEMS) return [{ text: value.text }];
  return value.items?.length ? value.items : [value];
};

/** Returns what a loop variable holds. */
export const anyItemOf = (value: Value): Value =>
  eitherValue((value.alternatives ?? [value]).flatMap(elementsOf).map(withoutLabel));

/** Returns undefined if the entries of `collection` are not known. */
export function findItem(collection: Value, key: string): Value | undefined {
  const { items } = collection;
  if (!items?.length) return undefined;
  const item = items.findLast(({ label }) => label === key) ?? (/^\d+$/.test(key) ? items[Number(key)] : undefined);
  if (item) return withoutLabel(item);
  if (toPattern(key) !== key || key.includes('\n')) return anyItemOf(collection);
  // Only an entry whose key is unknown can be the one that is asked for.
  return deriveValue(items.filter(({ label }) => label === undefined));
}

/** Changes `collection` in place, so that every variable that holds it sees the new items. */
export function addItems(collection: Value, added: Value[]): void {
  if (Object.isFrozen(collection)) return;
  const text = deriveValue(added).text;
  if (!collection.items || collection.items.length > MAX_ITEMS) {
    collection.text = addTaints(collection.text, text);
    return;
  }
  const updated = listValue([...collection.items, ...added]);
  Object.assign(collection, updated, { text: addTaints(updated.text, collection.text) });
}

/** Expands `*list`, `**dictionary` and `...value`. */
export const spreadItems = (value: Value): Value[] => value.items ?? [withoutLabel(value)];

const toPair = (entry: Value): Value =>
  listValue([entry.label === undefined ? deriveValue([entry]) : textValue(entry.label), withoutLabel(entry)]);

/** Returns whether the call adds to the collection that it is called on. */
export function modelMutation({ path, method = '', receiver, args }: LibraryCall): boolean {
  const [first = UNKNOWN_VALUE, second] = args;
  if (path === 'Object.assign') addItems(first, args.slice(1).flatMap(spreadItems));
  if (!receiver || (receiver.isImported && !receiver.path?.includes('()'))) return false;
  if (/^(set|setdefault|append)$/.test(method) && second) addItems(receiver, [{ ...second, label: first.text }]);
  else if (/^(push|append|add|unshift|insert|write|attach|set_content|add_\w+)$/.test(method)) addItems(receiver, args);
  else if (/^(extend|update)$/.test(method))
    addItems(
      receiver,
      args.flatMap((arg) => (arg.label ? [arg] : spreadItems(arg))),
    );
  else return false;
  return true;
}

export function modelCollectionCall({ path, method, receiver, args }: LibraryCall): Value | undefined {
  const [first = UNKNOWN_VALUE] = args;
  if (path === 'dict' || path === 'Object.assign')
    return listValue(args.flatMap((arg) => (arg.label ? [arg] : spreadItems(arg))));
  if (path === 'enumerate') return listValue([listValue([UNKNOWN_VALUE, anyItemOf(first)])]);
  const { items } = (path.startsWith('Object.') ? first : receiver) ?? UNKNOWN_VALUE;
  if (!items?.length) return undefined;
  if (method === 'items' || method === 'entries') return listValue(items.map(toPair));
  if (method === 'values') return listValue(items.map(withoutLabel));
  if (method === 'concat') return listValue([...items, ...args.flatMap(spreadItems)].slice(0, MAX_ITEMS));
  return /^(copy|filter|freeze|sort|flat)$/.test(method ?? '') ? listValue([...items]) : undefined;
}
