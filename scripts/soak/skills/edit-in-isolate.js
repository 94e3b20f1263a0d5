/** As edit.py, in JavaScript. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

/** @param {{ mark: string }} input */
export default ({ mark }) => {
  writeFileSync('rows.txt', readFileSync('rows.txt', 'utf8').toUpperCase() + mark);
  rmSync('old.txt');
  for (let index = 0; index < 8; index++) {
    mkdirSync(`parts/${index % 2}`, { recursive: true });
    writeFileSync(`parts/${index % 2}/${index}.txt`, index < 7 ? mark.repeat(4 ** index) : '');
  }
  return mark;
};
