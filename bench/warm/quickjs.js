/** QuickJS in WebAssembly, in this process. The engine is loaded once, and each call gets a new runtime. */
import { readFileSync } from 'node:fs';
import variant from '@jitl/quickjs-ng-wasmfile-release-sync';
import { loadQuickJs } from '@sebastianwessel/quickjs';

/**
 * @param {string} skill
 * @returns {Promise<import('../race.js').Runner>}
 */
export async function start(skill) {
  const { runSandboxed } = await loadQuickJs(variant);
  const add = readFileSync(skill, 'utf8').replace('export default', 'const add =');
  return {
    async add(input) {
      const code = `${add}\nexport default add(${JSON.stringify(input)});`;
      const result = await runSandboxed(({ evalCode }) => evalCode(code), { allowFetch: false, allowFs: false });
      if (!result.ok) throw new Error(result.error.message);
      return result.data;
    },
  };
}
