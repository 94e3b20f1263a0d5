import { mkdirSync, writeFileSync } from 'node:fs';

export default ({ a, b, files, folders }) => {
  for (let n = 0; n < folders; n++) mkdirSync(`part-${n}`, { recursive: true });
  for (let n = 0; n < files; n++)
    writeFileSync(folders ? `part-${n % folders}/${n}.txt` : `${n}.txt`, `File ${n} of round ${a}.\n`.repeat(8));
  return { sum: a + b };
};
