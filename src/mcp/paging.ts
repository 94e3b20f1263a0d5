import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';

const PAGE = 100;
const AFTER = 'after:';

/** A cursor is the last name given, so that an item which comes or goes meanwhile moves no other across a page's edge. */
export function pageOf<Item extends { name: string }>(
  all: Item[],
  cursor = AFTER,
): { items: Item[]; nextCursor?: string } {
  if (!cursor.startsWith(AFTER)) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'This is no cursor of ours.');
  const rest = all
    .filter(({ name }) => name > cursor.slice(AFTER.length))
    .sort((one, other) => (one.name < other.name ? -1 : 1));
  const items = rest.slice(0, PAGE);
  return rest.length > PAGE ? { items, nextCursor: AFTER + items.at(-1)?.name } : { items };
}
