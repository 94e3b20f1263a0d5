/** Finds the imports of a Python file, and how sure it is that a run reaches each of them. */
import { isSurer, leastSure, type Need, type SourceScan } from './need.ts';
import { type Statement, splitStatements } from './python-statements.ts';
import { isStandardModule } from './tables/python-standard.ts';

/** Only the start of a statement is searched, which keeps every pattern below fast. */
const MAX_CODE_LENGTH = 2000;
const MODULE = /^[A-Za-z_][\w.]*$/;
const CATCHES_IMPORT_ERROR = /^except\s*$|^except\b.*\b(?:ImportError|ModuleNotFoundError|(?:Base)?Exception)\b/;
const FAILS = /^raise\b|^return [1-9]|\b(?:_?exit|quit|die|fail|fatal|abort)\((?!0?\))|\bparser\.error\(/;
const ENDS_WELL = /^return\b(?! [1-9])|\b(?:_?exit|quit|SystemExit)\(0?\)/;
const STARTS_PROGRAM = /\b(?:subprocess\.\w+|os\.system|check_call|check_output|Popen|run)\(/;
const DYNAMIC_IMPORT = /\b(?:import_module|__import__)\( ?(?:"(\d+)" ?[,)])?/;

const keywordOf = ({ code }: Statement) => /^(?:async +)?(\w*)/.exec(code)?.[1] ?? '';
const firstWords = (list: string) => list.split(',').flatMap((item) => item.trim().split(/\s/, 1)[0] || []);

function parseImport(code: string): { name: string; members: string[] }[] {
  if (/^import\s/.test(code))
    return firstWords(code.slice(7)).flatMap((name) => (MODULE.test(name) ? { name, members: [] } : []));
  const [, name, list = ''] = /^from\b ?([\w.]+) ?\bimport\b(.*)/.exec(code.replace(/\s+/g, ' ')) ?? [];
  return name ? [{ name, members: firstWords(list.replace(/[()]/g, '')).filter((each) => MODULE.test(each)) }] : [];
}

const listImports = (block: Statement[]) => block.flatMap(({ code }) => parseImport(code.slice(0, MAX_CODE_LENGTH)));

const contains = (statements: Statement[], pattern: RegExp): boolean =>
  statements.some(
    (each) => keywordOf(each) !== 'def' && (pattern.test(each.code.slice(0, 200)) || contains(each.body, pattern)),
  );

/** `isMain` says that the file is run, and not imported. */
export function scanPython(source: string, isMain: boolean): SourceScan {
  const { statements, strings } = splitStatements(source);
  const scan: SourceScan = { imports: [], hasComputedImport: false, strings: [], commands: [] };
  if (/\b(?:subprocess|os\.system|os\.exec|runpy|shutil\.which)/.test(source)) scan.strings = strings;
  scan.hasComputedImport = /\b(?:sys\.executable|runpy|spec_from_file_location)\b/.test(source);
  const functions = new Map<string, Statement>();
  /** Every function that is defined, with the surest need under which it is called. */
  const reached = new Map<Statement, Need | undefined>();
  const pending: [Statement, Need][] = [];
  let isAtLoad = true;

  function visitCode(code: string, need: Need): void {
    const imports = parseImport(code);
    const dynamic = DYNAMIC_IMPORT.exec(code);
    const dynamicName = strings[Number(dynamic?.[1])] ?? '';
    if (MODULE.test(dynamicName)) imports.push({ name: dynamicName, members: [] });
    else if (dynamic) scan.hasComputedImport = true;
    for (const found of imports) scan.imports.push({ ...found, need, isAtLoad });
    if (code.includes('parse_args(') || code.includes('parse_known_args(')) isAtLoad = false;

    const start = STARTS_PROGRAM.exec(code);
    const argument = start && /^\s*(?:f?"\d+"|\[[^\]]*)/.exec(code.slice(start.index + start[0].length))?.[0];
    if (argument) scan.commands.push(Array.from(argument.matchAll(/"(\d+)"/g), ([, i]) => strings[Number(i)] ?? ''));

    const callNeed = /.\b(?:if|and|or|lambda|for)\b/.test(code) ? leastSure(need, 'possible') : need;
    for (const [, name = ''] of code.matchAll(/(?<![\w.])(\w+)\(/g)) {
      const called = functions.get(name);
      if (called) pending.push([called, callNeed]);
    }
  }

  /** `handlers` are the `except` clauses that would catch a failed import. */
  function visitTry({ body }: Statement, handlers: Statement[], need: Need): void {
    const handling = handlers.flatMap((handler) => handler.body);
    const [tried, fallbacks] = [listImports(body), listImports(handling)];
    const isStandard = (list: typeof tried) => list.length > 0 && list.every(({ name }) => isStandardModule(name));
    // In `try: import ujson / except ImportError: import json`, or the reverse, no package adds anything.
    const isAlternative = tried.length === body.length && fallbacks.length === handling.length;
    if (isAlternative && (isStandard(tried) || isStandard(fallbacks))) return;
    const installsIt = contains(handling, STARTS_PROGRAM);
    const hasFallback =
      handlers.length > 0 && !installsIt && !handling.some(({ code }) => FAILS.test(code.slice(0, 200)));
    // `except Exception` around a whole program is no sign that its imports are optional.
    const isMeant = handlers.some(({ code }) => /Import|Module/.test(code)) || body.length === tried.length;
    visitBlock(body, hasFallback ? leastSure(need, isMeant ? 'optional' : 'possible') : need);
    // A handler's imports are alternatives to those above, which are the ones to install, unless those are local.
    const isReplacement = tried.some(({ name }) => !name.startsWith('.')) && !installsIt;
    if (!isReplacement) visitBlock(handling, leastSure(need, 'possible'));
  }

  function visitBlock(block: Statement[], blockNeed: Need): void {
    let need = blockNeed;
    for (const [index, statement] of block.entries()) {
      const [keyword, code] = [keywordOf(statement), statement.code.slice(0, MAX_CODE_LENGTH)];
      const isMainGuard = /^if\W+(?:__name__ *==|"\d+" *== *__name__)/.test(code);
      if (keyword === 'def') {
        functions.set(/def\s+(\w+)/.exec(code)?.[1] ?? '', statement);
        if (!reached.has(statement)) reached.set(statement, undefined);
      } else if (keyword === 'try') {
        let end = index + 1;
        while (block[end]?.code.startsWith('except')) end++;
        const handlers = block
          .slice(index + 1, end)
          .filter((each) => CATCHES_IMPORT_ERROR.test(each.code.slice(0, 200)));
        visitTry(statement, handlers, need);
      } else if (isMainGuard) {
        if (isMain) visitBlock(statement.body, need);
      } else if (!CATCHES_IMPORT_ERROR.test(code) && !/^if (?:\w+\.)?TYPE_CHECKING$/.test(code)) {
        visitCode(code, need);
        const isSuppressed = keyword === 'with' && /\bsuppress\(/.test(code);
        const isAlwaysRun = keyword === 'with' || keyword === 'class' || keyword === 'finally';
        visitBlock(statement.body, leastSure(need, isSuppressed ? 'optional' : isAlwaysRun ? need : 'possible'));
        if (need === 'required' && keyword !== 'class' && contains(statement.body, ENDS_WELL)) need = 'possible';
      }
    }
  }

  function visitCalledFunctions(): void {
    for (let next = pending.pop(); next; next = pending.pop()) {
      const [called, need] = next;
      const before = reached.get(called);
      if (before && !isSurer(need, before)) continue;
      reached.set(called, need);
      visitBlock(called.body, need);
    }
  }

  visitBlock(statements, 'required');
  isAtLoad = false;
  visitCalledFunctions();
  // Methods, callbacks and exported functions are called in ways that this scan does not follow.
  for (const [definition, need] of reached) {
    if (need) continue;
    pending.push([definition, 'possible']);
    visitCalledFunctions();
  }
  return scan;
}
