/** Files whose commands a package manager or an interpreter runs unasked. */
import { parseJson } from '../../../json.ts';
import { DEPENDENCY_HOOKS, INSTALL_HOOK, OWN_HOOKS } from '../../rules/static/contents.ts';
import { readEmbedded } from './flow/program.ts';
import { type Notes, spanOf } from './notes.ts';

export function readPackage(notes: Notes, isDependency: boolean): void {
  const scripts: object = Object(Object(parseJson(notes.text)).scripts);
  const afterKey = Math.max(0, notes.text.indexOf('"scripts"'));
  for (const [name, command] of Object.entries(scripts)) {
    const isHook = (isDependency ? DEPENDENCY_HOOKS : OWN_HOOKS).includes(name);
    if (typeof command !== 'string' || (isDependency && !isHook)) continue;
    const key = JSON.stringify(name);
    const evidence = `${key}: ${JSON.stringify(command)}`;
    const start = Math.max(afterKey, notes.text.indexOf(key, afterKey));
    const at = { start, end: start + evidence.length };
    if (isHook)
      notes.add(INSTALL_HOOK, { at, evidence, message: `npm runs the ${name} script when it installs this.` });
    readEmbedded(notes, 'shell', command, at);
  }
}

export function readPathFile(notes: Notes): void {
  for (const line of notes.text.matchAll(/^import[ \t].*/gm)) {
    const message = 'Once this file is installed, Python runs this line every time that it starts.';
    notes.add(INSTALL_HOOK, { at: spanOf(line), severity: 'high', message });
    readEmbedded(notes, 'python', line[0], spanOf(line));
  }
}
