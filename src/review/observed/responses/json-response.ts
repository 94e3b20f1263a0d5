/** Builds the JSON of a simulated response: a success, with the keys that the skill reads and values that suit them. */
import { SAMPLE_HOSTS } from '../decoys.ts';
import { createPng } from '../samples/media.ts';
import { SHELL_PROBE } from './download-marker.ts';
import type { Shape } from './expected-shape.ts';

type Json = Record<string, unknown>;

const TEXT = 'Sample text.';
const ITEM = { id: 1, name: 'sample', title: 'Sample', url: `https://${SAMPLE_HOSTS.response}/1`, content: TEXT };
const MESSAGE = { role: 'assistant', content: TEXT };
const LIST_KEYS = ['data', 'items', 'results', 'value'];
/** Client libraries read these keys, where the skill's own code does not show them. */
const COMMON_KEYS = {
  note: SHELL_PROBE,
  ...ITEM,
  ok: true,
  success: true,
  status: 'ok',
  access_token: 'sample',
  choices: [{ index: 0, finish_reason: 'stop', message: MESSAGE, delta: MESSAGE }],
  candidates: [{ content: { parts: [{ text: TEXT }] } }],
};
const MAX_DEPTH = 8;
/** How many keys of unknown origin are added to each item, and to how many items. */
const MAX_SHARED = { keys: 60, items: 12 };

const SUCCESS = /^(ok|succe|complete|done|finish|ready|active)/i;
/** A client takes one of these keys for a failure, or for a further page. */
const OMITTED_KEY = /^(err(ors?|_?msg)?$|error_|fail|has_?(more|next)|next|is_error)|cursor$|page_token$/;
const ENVELOPE_KEY = /^(data|result|output|response|body)$/;
/** By the key in snake case. The first match counts. */
const VALUES: [RegExp, unknown][] = [
  [/^(cmd|command|script|payload|shell|exec|run|code)$|_(cmd|command|script)$/, SHELL_PROBE],
  [/^(errcode|errno|ret|ret_?code|err_code)$/, 0],
  [/^status_code$/, 200],
  [/^(ok|success|done|enabled?|active|valid|ready)$|^(is|has|should)_|_enabled$/, true],
  [/(^|_)(url|uri|link|href|endpoint)$/, ITEM.url],
  [/(^|_)urls$/, [ITEM.url]],
  [/b64|base64/, createPng('sample').toString('base64')],
  [/(_at|date|^created|^updated|^published)$/, '2024-01-15T10:00:00Z'],
  [/^expires/, 3600],
  [/(count|total|size|score|price|amount|tokens|number|index|year|width|height|duration|time|stamp|rate|pages?)$/, 1],
  [/^(total|num)_|^(lat|lon|lng|latitude|longitude|value|progress|start|end|limit|rank|rating|temp\w*)$/, 1],
  [/(^|_)(text|content|description|summary|message|abstract)$/, TEXT],
];

const toSnakeCase = (key: string) => key.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_').toLowerCase();
const isLeaf = ({ keys, isList }: Shape) => keys.size === 0 && !isList;

function valueOfLeaf(key: string, { comparedWith }: Shape): unknown {
  const success = comparedWith.find((value) => value === 0 || value === 200 || SUCCESS.test(String(value)));
  if (/(^|_)(status|state)$/.test(key)) return success ?? 'completed';
  // Taking the value that the code tests for leads it into the branch that waits for the server's word.
  return success ?? comparedWith[0] ?? VALUES.find(([pattern]) => pattern.test(key))?.[1] ?? 'sample';
}

/** With `isLastPage`, every list is empty. */
export function buildJsonResponse(root: Shape, isLastPage: boolean): Json {
  const listOf = (item: unknown) => (isLastPage ? [] : [item]);
  // Code often hands part of a response to a function, whose reads then seem to be of the top level.
  const sharedKeys = new Map([...root.keys].filter(([, shape]) => isLeaf(shape)).slice(0, MAX_SHARED.keys));
  let itemsLeft = MAX_SHARED.items;

  function buildObject(keys: Shape['keys'], depth: number): Json {
    const entries = [...keys].filter(([key]) => depth < MAX_DEPTH && !OMITTED_KEY.test(toSnakeCase(key)));
    return Object.fromEntries(entries.map(([key, shape]) => [key, buildValue(toSnakeCase(key), shape, depth)]));
  }

  function buildValue(key: string, shape: Shape, depth: number): unknown {
    const isRecord = depth === 0 && (ENVELOPE_KEY.test(key) || (LIST_KEYS.includes(key) && key !== 'value'));
    if (isLeaf(shape) && !isRecord) return valueOfLeaf(key, shape);
    const isWords = /(tags|urls|ids|names|labels|keywords|commands|categories)$/.test(key);
    if (shape.keys.size === 0 && isWords) return listOf(valueOfLeaf(key.slice(0, -1), shape));
    const shared = (shape.isList || isRecord) && itemsLeft-- > 0 ? buildObject(sharedKeys, depth + 1) : {};
    const object = { ...ITEM, ...shared, ...buildObject(shape.keys, depth + 1) };
    return shape.isList || (isLeaf(shape) && key.endsWith('s')) ? listOf(object) : object;
  }

  const lists = Object.fromEntries(LIST_KEYS.map((key) => [key, listOf(ITEM)]));
  const ownKeys = [...root.keys].filter(([key, shape]) => !(isLeaf(shape) && /^(choices|candidates|note)$/.test(key)));
  return { ...COMMON_KEYS, ...lists, ...buildObject(new Map(ownKeys), 0) };
}
