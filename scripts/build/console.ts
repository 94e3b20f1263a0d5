/** Bundles the web console into the four files that the server serves. */
import { build, type Metafile } from 'esbuild';

/** Writes the files into `outdir`, and returns esbuild's description of them. */
export async function bundleConsole(outdir: string): Promise<Metafile['outputs']> {
  const { metafile } = await build({
    entryPoints: [
      { in: 'console/main.tsx', out: 'console' },
      { in: 'console/console.css', out: 'console' },
      { in: 'console/index.html', out: 'index' },
      { in: 'console/icon.svg', out: 'icon' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy' },
    platform: 'browser',
    format: 'esm',
    target: 'es2024',
    minify: true,
    banner: { js: '/* Includes Preact (MIT licence). See THIRD-PARTY-LICENSES.txt in the skill-sandbox package. */' },
    ...{ outdir, bundle: true, metafile: true, logLevel: 'warning' },
  });
  const stray = Object.keys(metafile.inputs).find((file) => !/^console\/|^src\/json\.ts$|node_modules\//.test(file));
  if (stray)
    throw new Error(
      `The console may take only types and the JSON parser from outside console/, and takes code from ${stray}.`,
    );
  return metafile.outputs;
}
