/** Every command, from its own help. A flag that takes a value ends in `=`. */
import { Command } from 'commander';
import { declareAll } from '../../src/cli/program.ts';

/** The first column of the part of the help that has this title. */
const termsOf = (help, title) =>
  Array.from(
    (help.split('\n\n').find((part) => part.startsWith(`${title}:`)) ?? '').matchAll(/^ {2}(\S+(?: \S+)*)/gm),
    ([, term]) => term,
  );

function createProgram() {
  const program = new Command('sandbox').version('0');
  declareAll(program, undefined);
  return program;
}

export function commands(words = [], command = createProgram()) {
  const help = command.helpInformation();
  const parameters = (help.split('\n')[0].match(/[<[]\S+/g) ?? []).filter((one) => !/^\[(options|command)]$/.test(one));
  const flags = termsOf(help, 'Options').flatMap((term) =>
    term
      .match(/(?<!\S)-[\w-]+/g)
      .flatMap((flag) => [...(term.includes('<') ? [] : [flag]), ...(/[<[]/.test(term) ? [`${flag}=`] : [])]),
  );
  const below = termsOf(help, 'Commands')
    .flatMap((term) => term.split(' ')[0].split('|'))
    .filter((name) => name !== 'help');
  const own = [...parameters, ...flags.filter((flag) => words.length === 0 || !/^(-h|--help)$/.test(flag)), ...below];
  const pairs = own.map((name) => [['sandbox', ...words].join(' '), name]);
  const find = (name) => command.commands.find((each) => [each.name(), ...each.aliases()].includes(name));
  for (const name of below) pairs.push(...commands([...words, name], find(name)));
  return pairs;
}
