/** Finds code that runs without being called: npm lifecycle scripts, and import lines in Python `.pth` files. */
import { parseJson } from '../../../json.ts';
import { DEPENDENCY_HOOKS, INSTALL_HOOK, ROOT_PACKAGE_HOOKS, STANDARD_PTH_LINE } from '../../rules/static/contents.ts';
import type { ReadRequest } from '../protocol.ts';
import { findNpmSources } from './dependency-sources.ts';
import { type FileReport, spanOf } from './file-report.ts';
import { analyzeEmbeddedCode } from './flow/program.ts';

export function analyzePackageJson(report: FileReport, { isDependency, summary }: ReadRequest): void {
  const manifest = Object(parseJson(report.text));
  if (!isDependency) findNpmSources(report, manifest, summary);
  const scripts: object = Object(manifest.scripts);
  const afterKey = Math.max(0, report.text.indexOf('"scripts"'));
  for (const [name, command] of Object.entries(scripts)) {
    const isHook = (isDependency ? DEPENDENCY_HOOKS : ROOT_PACKAGE_HOOKS).includes(name);
    if (typeof command !== 'string' || (isDependency && !isHook)) continue;
    const key = JSON.stringify(name);
    const evidence = `${key}: ${JSON.stringify(command)}`;
    const start = Math.max(afterKey, report.text.indexOf(key, afterKey));
    const span = { start, end: start + evidence.length };
    const message = `npm runs the ${name} script when it installs this.`;
    if (isHook) report.addFinding(INSTALL_HOOK, { span, evidence, message });
    analyzeEmbeddedCode(report, 'shell', command, span);
  }
}

export function analyzePthFile(report: FileReport): void {
  for (const line of report.text.matchAll(/^import[ \t].*/gm)) {
    const message = 'Once this file is installed, Python runs this line every time that it starts.';
    report.addFinding(INSTALL_HOOK, {
      span: spanOf(line),
      severity: STANDARD_PTH_LINE.test(line[0]) ? 'medium' : 'high',
      message,
    });
    analyzeEmbeddedCode(report, 'python', line[0], spanOf(line));
  }
}
