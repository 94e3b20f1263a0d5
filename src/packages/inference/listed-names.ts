/** Finds the names in a text's lists of requirements, which often name packages without an install command. */
import { normalizeName } from '../declarations/python-syntax.ts';

const MAX_TEXT_LENGTH = 200_000;
const LABEL = '(?:dependenc(?:y|ies)|requirements?|requires|prerequisites?|packages|libraries|compatibility|依赖)';
/** `## Dependencies`, or `**Requirements:**` alone on its line. */
const TITLE = new RegExp(`^#+ .{0,40}${LABEL}|^.{0,40}${LABEL}\\W{0,5}$`, 'i');
const INLINE_LABEL = new RegExp(`${LABEL}\\**(?:[:：]|(?<=requires) )`, 'i');
/** Such a line names a module, or a package that is not the public registry's. */
const NOT_PUBLIC = /\b(?:import|modules?|internal|private|local|bundled|vendored|own|our|not|no|git|clone|apt|brew)\b/i;
/** The word at the start of an item, after the marks of a list, a table or emphasis. */
const ITEM = /^[\s*`'"[|-]*(@?[a-z][\w./-]{0,100})(?=[`*'"\]]|\s*(?:$|[-–—:=<>~|(]))/i;

/** The result also has words that are no packages, so it can only confirm a name that an import suggests. */
export function findListedNames(text: string): Set<string> {
  const names = new Set<string>();
  let section: 'heading' | 'label' | undefined;
  for (const fullLine of text.slice(0, MAX_TEXT_LENGTH).split(/\r\n?|\n/)) {
    const line = fullLine.slice(0, 300).trim();
    const isHeading = /^#+ /.test(line);
    if (TITLE.test(line)) section = isHeading ? 'heading' : 'label';
    else if (section === 'label' ? isHeading || !/^[\s*|-]|^$/.test(fullLine) : /^##? /.test(line)) section = undefined;
    const label = INLINE_LABEL.exec(line);
    if (!(label || section) || NOT_PUBLIC.test(line)) continue;
    for (const item of line.slice(label ? label.index + label[0].length : 0).split(/[,、]| and |: /)) {
      const name = ITEM.exec(item)?.[1]?.replace(/\.$/, '');
      if (name) names.add(name).add(normalizeName(name));
    }
  }
  return names;
}
