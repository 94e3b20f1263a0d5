/** Text that a skill or a caller wrote. Every character of it can be seen, and none acts on the text around it. */
import type { ComponentChildren } from 'preact';

/** Controls, direction marks, joiners, blank letters, odd spaces, lone surrogates, and marks piled up to cover a line. */
const UNSEEN = String.raw`[\p{Cc}\p{Cf}\p{Z}\p{Cs}\p{Default_Ignorable_Code_Point}\u2800]|(?<=\p{M}{3})\p{M}`;
const runsBut = (plain: string) => new RegExp(`((?:(?![${plain}])(?:${UNSEEN})){1,1000})`, 'u');
const [IN_LINE, IN_BLOCK] = [runsBut(' '), runsBut(' \n\t')];
const NAMED: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
/** Later runs are escaped but not marked: an element for each could be made to hang the page. */
const MOST_MARKED = 500;

const escaped = (run: string) =>
  run.replace(/[\s\S]/g, (unit) => NAMED[unit] ?? `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

function shown(text: string, unseen: RegExp): ComponentChildren {
  const pieces = text.split(unseen).map((piece, index) => (index % 2 ? escaped(piece) : piece));
  const marked = pieces.splice(0, 2 * MOST_MARKED);
  return [...marked.map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece)), pieces.join('')];
}

export const Text = ({ of }: { of: string }) => <bdi>{shown(of, IN_LINE)}</bdi>;

/** Its characters stand in the order in which they are stored, whatever their script. */
export const Code = ({ of }: { of: string }) => <code>{shown(of, IN_LINE)}</code>;

export const Block = ({ of }: { of: string }) => <pre>{shown(of, IN_BLOCK)}</pre>;

export const Json = ({ of }: { of: unknown }) => <Block of={JSON.stringify(of, null, 2)} />;
