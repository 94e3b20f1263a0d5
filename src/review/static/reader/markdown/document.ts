/** Splits a Markdown file into its front matter, its prose, its code and its links. */
import type { SyntaxNode } from '@lezer/common';
import { parser, Table } from '@lezer/markdown';
import type { Span } from '../file-report.ts';

interface Block extends Span {
  /** The headings that the block is under, outermost first. */
  headings: string[];
  /** The paragraph that leads into the block: the last one before it under the same heading. */
  introduction: string;
}

/** A paragraph, a heading, a table row or a block of HTML. Its text includes any inline code. */
export interface ProseBlock extends Block {
  text: string;
  isQuoted: boolean;
  isListItem: boolean;
}

export interface CodeBlock extends Block {
  code: string;
  /** The first word after the opening fence, in lower case. Empty for inline and indented code. */
  language: string;
  /** For inline code, `introduction` is the paragraph or row that contains it. */
  isInline: boolean;
}

export interface MarkdownDocument {
  /** The YAML between the two `---` lines. */
  frontMatter: Span | undefined;
  prose: ProseBlock[];
  code: CodeBlock[];
  links: string[];
}

const markdown = parser.configure(Table);
const FRONT_MATTER = /^(\s*---[ \t]*\n)([\s\S]*?)^(?:---|\.\.\.)[ \t]*$/my;
const PROSE_NODE = /^(Paragraph|TableHeader|TableRow|HTMLBlock|CommentBlock|(ATX|Setext)Heading\d)$/;

const isInside = (node: SyntaxNode | null, name: string): boolean =>
  node !== null && (node.name === name || isInside(node.parent, name));

export function parseMarkdown(text: string): MarkdownDocument {
  FRONT_MATTER.lastIndex = 0;
  const [head = '', opening = '', yaml] = FRONT_MATTER.exec(text) ?? [];
  const frontMatter = yaml === undefined ? undefined : { start: opening.length, end: opening.length + yaml.length };
  const document: MarkdownDocument = { frontMatter, prose: [], code: [], links: [] };
  const textOf = (node: SyntaxNode | null) => (node ? text.slice(node.from, node.to) : '');
  const headingsByLevel: string[] = [];
  let introduction = '';

  // Blank lines in place of the front matter keep every offset.
  markdown.parse('\n'.repeat(head.length) + text.slice(head.length)).iterate({
    enter({ name, node, from: start, to: end }) {
      const block = () => ({ start, end, headings: headingsByLevel.filter(Boolean), introduction });
      if (PROSE_NODE.test(name)) {
        const level = Number(name.at(-1));
        if (level) headingsByLevel.length = level - 1;
        if (level) introduction = '';
        const [isQuoted, isListItem] = [isInside(node, 'Blockquote'), isInside(node, 'ListItem')];
        document.prose.push({ ...block(), text: textOf(node), isQuoted, isListItem });
        if (level) headingsByLevel[level - 1] = textOf(node).replace(/^#+\s*|\n.*/gs, '');
        else if (name === 'Paragraph' && !isListItem) introduction = textOf(node);
      } else if (name === 'FencedCode' || name === 'CodeBlock') {
        const parts = node.getChildren('CodeText');
        const language = /^[{.]*([\w+#!-]*)/.exec(textOf(node.getChild('CodeInfo')))?.[1]?.toLowerCase() ?? '';
        const lead = node.prevSibling?.name === 'Paragraph' ? textOf(node.prevSibling) : introduction;
        const code = parts.map(textOf).join('');
        const span = { start: parts[0]?.from ?? start, end: parts.at(-1)?.to ?? end };
        document.code.push({ ...block(), ...span, introduction: lead, code, language, isInline: false });
      } else if (name === 'InlineCode') {
        const span = { start: node.firstChild?.to ?? start, end: node.lastChild?.from ?? end };
        const [code, lead] = [text.slice(span.start, span.end), document.prose.at(-1)?.text ?? ''];
        document.code.push({ ...block(), ...span, introduction: lead, code, language: '', isInline: true });
      } else if (name === 'URL') document.links.push(textOf(node));
    },
  });
  return document;
}
