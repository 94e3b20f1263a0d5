/** Leaves its mark in every place that it can, and returns the marks that it finds there. */
import { appendFileSync, readFileSync } from 'node:fs';

/** @param {{ mark: string }} input */
export default ({ mark }) => {
  const found = ['mark.txt', `${process.env.HOME}/mark`, '/tmp/mark'].map((path) => {
    appendFileSync(path, mark);
    return readFileSync(path, 'utf8');
  });
  const marks = Object(Object.prototype);
  marks.mark = (marks.mark ?? '') + mark;
  console.log(mark);
  return [...found, marks.mark];
};
