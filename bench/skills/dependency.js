/** Bundled into one file, of real libraries that the project happens to have. */
import { parseExpression } from '@babel/parser';
import { parser } from '@lezer/python';
import { parse } from 'unbash';
import { parse as parseYaml } from 'yaml';

export const unused = [parser, parse];

export default function add({ a, b }) {
  const { left, right } = parseExpression(`${a} + ${b}`);
  return parseYaml(`sum: ${left.value + right.value}`);
}
