/** Harmless, as each ends at a limit. */
export default async function hostile(/** @type {string} */ how) {
  const held = [];
  while (how === 'loop');
  while (how === 'memory') held.push(new Uint8Array(1 << 23).fill(1));
  for (let line = 0; line < 200; line++) console.log('x'.repeat(10_000));
  return 'x'.repeat(2 << 20);
}
