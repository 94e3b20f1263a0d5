/** Installs real packages from this machine's registries. */
import assert from 'node:assert/strict';
import { processTest } from '../support/engine.js';
import { cli, folder } from '../support/sandbox.js';

async function run(files) {
  const { data, error } = (await cli(['exec', folder(files), '--policy', 'permissive'])).json;
  assert.ifError(error);
  return data;
}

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
