/** Splits MCP lists into pages, and rejects cursors that this server did not issue. */
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';

const PAGE_SIZE = 100;
const CURSOR_PREFIX = 'after:';

const invalidCursor = () =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, "Invalid cursor. Pass this list's nextCursor, or no cursor.");

/** The cursor holds the last name returned, so adding or removing an item between requests never skips another item. */
export function paginate<Item extends { name: string }>(all: Item[], cursor = '') {
  if (cursor && !cursor.startsWith(CURSOR_PREFIX)) throw invalidCursor();
  const rest = all
    .filter(({ name }) => name > cursor.slice(CURSOR_PREFIX.length))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const items = rest.slice(0, PAGE_SIZE);
  return rest.length > PAGE_SIZE ? { items, nextCursor: CURSOR_PREFIX + items.at(-1)?.name } : { items };
}

/** For a list that is always sent whole. */
export function rejectCursor(cursor: string | undefined): void {
  if (cursor) throw invalidCursor();
}
