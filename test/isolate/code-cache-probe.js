/** Loads 1 MB of code into four isolates in turn, and prints what V8 had to do each time. Needs --no-node-snapshot. */
import ivm from 'isolated-vm';

const [kind, v8 = process.versions.v8] = process.argv.slice(2);
Object.defineProperty(process.versions, 'v8', { value: v8 });
const { CodeCache } = await import('../../sandboxes/isolate/worker/code-cache.ts');

const COUNT = 8000;
const one = (n) =>
  `function (a) { for (let i = 0; i < a; i++) a = (a * ${n} + i) % 7 > 3 ? a - 1 : a - 2; return [a, ${n}, 'of the many functions']; }`;
const list = `globalThis.all = [${Array.from({ length: COUNT }, (_, n) => one(n))}];`;
const code = { filename: '/skill/large.js', text: `\n${list}${kind === 'module' ? 'export {};' : ''}` };
const cache = new CodeCache(ivm);

function load() {
  const isolate = new ivm.Isolate();
  const context = isolate.createContextSync();
  let bytes = 'none';
  const watched = (method) => (text, options) => {
    const result = isolate[method](text, options);
    if (options.produceCachedData) bytes = 'made';
    if (options.cachedData) bytes = result.cachedDataRejected ? 'refused' : 'used';
    return result;
  };
  const watchedIsolate = {
    compileScriptSync: watched('compileScriptSync'),
    compileModuleSync: watched('compileModuleSync'),
  };
  const compiled = cache[kind === 'script' ? 'compileScript' : 'compileModule'](watchedIsolate, code);
  if (kind === 'script') compiled.runSync(context);
  else {
    compiled.instantiateSync(context, () => {});
    compiled.evaluateSync();
  }
  // A function that is compiled lazily adds its bytecode to the heap when it is called.
  const used = () => isolate.getHeapStatisticsSync().used_heap_size;
  const before = used();
  const sum = context.evalSync('all.reduce((sum, each) => sum + each(0)[1], 0)');
  const grown = Math.round((used() - before) / COUNT);
  isolate.dispose();
  return { bytes, sum, grown };
}

console.log(JSON.stringify([load(), load(), load(), load()]));
