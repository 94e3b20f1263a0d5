/** Installs real packages from this machine's registries, and repeats the tests of installs with the real uv. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { test } from 'node:test';
import { serveRegistry } from '../process/registry.js';
import { processTest } from '../support/engine.js';
import { cli, folder } from '../support/sandbox.js';

const wheels = folder();
execFileSync('python3', ['-m', 'pip', 'download', '--quiet', '--no-deps', '--only-binary=:all:', '-d', wheels, 'uv']);
[process.env.SANDBOX_TEST_UV_WHEEL] = globSync(`${wheels}/uv-*.whl`);
await import('../process/installs.test.js');

async function run(files, env) {
  const { data, error } = (await cli(['exec', folder(files), '--policy', 'permissive'], { env })).json;
  assert.ifError(error);
  return data;
}

test("a name that the operator's extra index has is never requested from the main one", async () => {
  const main = await serveRegistry({ python: [{ name: 'team', version: '9', files: { 'team.py': 'print(9)' } }] });
  const extra = await serveRegistry({ python: [{ name: 'team', files: { 'team.py': 'print(1)' } }] });
  const env = { ...main.env, UV_INDEX: extra.env.PIP_INDEX_URL };
  assert.equal(await run({ 'requirements.txt': 'team', 'main.py': 'import team' }, env), 1);
  assert.deepEqual(main.seen, []);
});

processTest('Python packages with native wheels work', async () => {
  const code = `import lxml.etree, numpy, pandas, PIL.Image
print([int(pandas.Series(numpy.arange(4)).sum()), PIL.Image.new("L", (3, 2)).width, len(lxml.etree.XML("<a><b/></a>"))])`;
  assert.deepEqual(await run({ 'requirements.txt': 'lxml\nnumpy\npandas\npillow', 'main.py': code }), [6, 3, 1]);
});

processTest('a Python package that has no wheel is built from source', async () => {
  const code = 'import docopt; print(len(docopt.docopt("usage: a <b>", ["c"])))';
  assert.equal(await run({ 'requirements.txt': 'docopt==0.6.2', 'main.py': code }), 1);
});

processTest('npm packages with native code and install scripts work', async () => {
  const code = `import { transformSync } from 'esbuild';
    import sharp from 'sharp';
    const image = await sharp({ create: { width: 3, height: 2, channels: 3, background: 'red' } }).png().toBuffer();
    console.log(JSON.stringify([(await sharp(image).metadata()).width, transformSync('f( 1 )').code]));`;
  const manifest = '{"dependencies": {"esbuild": "*", "sharp": "*"}}';
  assert.deepEqual(await run({ 'package.json': manifest, 'index.mjs': code }), [3, 'f(1);\n']);
});
