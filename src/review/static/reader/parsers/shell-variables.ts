/** Finds the environment variables that a shell script reads: those in upper case that it does not assign. */
import { forEachChild, type SyntaxNode } from 'unbash';

const SET_BY_THE_SHELL =
  /^(BASH\w*|FUNCNAME|IFS|LINENO|OLDPWD|OPT(ARG|IND)|(OS|HOST|MACH)TYPE|PIPESTATUS|PPID|PWD|S?RANDOM|REPLY|SECONDS|E?UID|EPOCH\w+)$/;
const ASSIGNS_TO_ARGUMENTS = /^(read|mapfile|readarray|getopts|local|declare)$/;

interface VariableRead {
  name: string;
  hasDefault: boolean;
}

function toVariableRead(node: SyntaxNode): VariableRead | undefined {
  if (node.type === 'SimpleExpansion') return { name: node.text.slice(1), hasDefault: false };
  if (node.type !== 'ParameterExpansion') return undefined;
  const { parameter, operation } = node;
  const hasDefault =
    operation?.type === 'Default' && /[-=]$/.test(operation.operator) && operation.operand.value !== '';
  return { name: parameter, hasDefault };
}

export function findEnvironmentReads(script: SyntaxNode): VariableRead[] {
  const reads: VariableRead[] = [];
  const assigned = new Set<string>();
  /** After `X="${X:-a}"` or `${X:=a}`, a plain `$X` no longer reads the environment. */
  const defaulted = new Set<string>();

  function visit(node: SyntaxNode): void {
    const before = reads.length;
    const read = toVariableRead(node);
    if (read && !defaulted.has(read.name)) reads.push(read);
    if (read && node.type === 'ParameterExpansion' && /^\$\{\w+:?=/.test(node.text)) defaulted.add(read.name);
    forEachChild(node, visit);
    if (node.type === 'Assignment' && !defaulted.has(node.name)) {
      (reads.slice(before).some(({ name }) => name === node.name) ? defaulted : assigned).add(node.name);
    } else if (node.type === 'For' || node.type === 'Select') {
      assigned.add(node.name.value);
    } else if (node.type === 'Command' && ASSIGNS_TO_ARGUMENTS.test(node.name?.value ?? '')) {
      for (const argument of node.args) if (argument.type === 'Word') assigned.add(argument.value);
    }
  }

  visit(script);
  return reads.filter(
    ({ name }) => /^[A-Z][A-Z\d_]*$/.test(name) && !assigned.has(name) && !SET_BY_THE_SHELL.test(name),
  );
}
