/** Turns a Python or JavaScript example that imports the skill's own modules into a command. */
import { posix } from 'node:path';
import { quoteForShell } from '../../../display-text.ts';
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import type { FilledCommand } from './command.ts';
import { fillCommand } from './fill.ts';
import type { SkillIndex } from './skill-index.ts';

const DELIMITER = 'END_OF_EXAMPLE';
const PYTHON_IMPORT = /^(?:from ([\w.]+) import \(?(\w+)|import ([\w.]+))/gm;
const JAVASCRIPT_IMPORT = /(?<=(?:from |require\(|import\()["'])[.~/$<{][^"'\n]{1,200}(?=["'])/g;
const ENVIRONMENT_READ = /(?<=(?:environ\[|environ\.get\(|getenv\()["']|process\.env\.)[A-Z]\w+/g;

function convertPython(code: string, index: SkillIndex) {
  const folders = new Set<string>();
  const scripts = [...code.matchAll(PYTHON_IMPORT).take(50)].flatMap(([, from, name, module = from ?? '']) => {
    const path = module.replaceAll('.', '/');
    for (const ending of [`${path}/${name}.py`, `${path}.py`, `${path}/__init__.py`]) {
      const file = index.files.findByName(posix.basename(ending)).find((each) => `/${each}`.endsWith(`/${ending}`));
      // A file deep among the references that is named like a library is an example of that library.
      const folder = file?.slice(0, -ending.length);
      if (!file || folder === undefined || folder.split('/').length > 3) continue;
      folders.add(posix.join(SKILL_DIR, folder, '.'));
      return file;
    }
    return [];
  });
  return { scripts, code, program: `PYTHONPATH=${quoteForShell([...folders].join(':'))} python3 -` };
}

function convertJavaScript(written: string, index: SkillIndex) {
  const scripts: string[] = [];
  const code = written.replace(JAVASCRIPT_IMPORT, (path) => {
    const script = ['', '.js', '.mjs'].map((extension) => index.findScript(path + extension)).find(Boolean);
    if (!script || !/\.[mc]?js$/.test(script)) return path;
    scripts.push(script);
    return posix.join(SKILL_DIR, script);
  });
  const isModule = /^import /m.test(code);
  // Examples use `await` at the top level, which a CommonJS file cannot.
  return isModule
    ? { scripts, code, program: 'node --input-type=module -' }
    : { scripts, code: `(async () => {\n${code}\n})();`, program: 'node -' };
}

/** Returns undefined for code that does not use the skill. */
export function commandFromCode(written: string, language: string, index: SkillIndex): FilledCommand | undefined {
  const convert = /^py(thon3?)?$/.test(language)
    ? convertPython
    : /^(m?js|javascript|node)$/.test(language) && convertJavaScript;
  if (!convert || written.includes(DELIMITER)) return undefined;
  const { scripts, code, program } = convert(written.replace(/(?<=["'])\/?path\/to\/(?:your\/)?/g, ''), index);
  if (scripts.length === 0) return undefined;
  const filled = fillCommand(`${program} <<'${DELIMITER}'\n${code}\n${DELIMITER}`, index);
  const named =
    code.match(
      /(?<=(?<!(?:save|write|to_|output|export)\w{0,20}[(=] ?)["'])[\w-]+\.(?:csv|json|pdf|docx|xlsx|pptx|png|jpg|txt|md)(?=["'])/g,
    ) ?? [];
  const others = [...new Set(named)].filter((path) => !filled.inputs.some((input) => input.path === path));
  return {
    ...filled,
    scripts: [...new Set(scripts)],
    inputs: [...filled.inputs, ...others.slice(0, 5).map((path) => ({ path }))],
    variables: [...new Set(code.match(ENVIRONMENT_READ))],
  };
}
