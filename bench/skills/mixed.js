/** Does each thing for which the host takes a resource, one thing a call. */
export default async function mixed({ action, n, url }) {
  if (action === 'fetch') return (await fetch(`${url}/${n}`)).text();
  if (action === 'throw') throw new Error(`failure ${n}`);
  if (action === 'log') console.log(n);
  if (action === 'write') {
    const { readFile, writeFile } = await import('node:fs/promises');
    await writeFile('n.txt', String(n));
    return readFile('n.txt', 'utf8');
  }
  return String(n);
}
