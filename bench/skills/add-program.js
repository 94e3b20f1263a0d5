const [a, b] = process.argv.slice(2).map(Number);
console.log(JSON.stringify({ sum: a + b }));
