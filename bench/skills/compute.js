/** Arithmetic, sorting, strings, maps and JSON, which between them use the compiler and the garbage collector. */
export default function compute({ a, b }) {
  let seed = 1;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed;
  };
  let total = 0;
  for (let pass = 0; pass < 25; pass++) {
    const numbers = Array.from({ length: 30_000 }, random).sort((x, y) => x - y);
    const counts = new Map();
    for (const word of numbers.map((number) => (number % 5000).toString(36)))
      counts.set(word, (counts.get(word) ?? 0) + 1);
    for (const { count } of JSON.parse(JSON.stringify(Array.from(counts, ([word, count]) => ({ word, count })))))
      total += count;
    for (let step = 0; step < 500_000; step++) random();
  }
  return { sum: a + b + total - 25 * 30_000 };
}
