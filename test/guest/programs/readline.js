/** Differential tests of `node:readline`. */
export default {
  'standard input is read line by line': ({ require }) => {
    const lines = require('node:readline').createInterface({ input: process.stdin, terminal: false });
    for (const name of ['line', 'pause', 'close']) lines.on(name, (...args) => console.log(name, args));
  },
  'lines end in any way, also across chunks': async ({ require }) => {
    const chunks = ['a\r', '\nb\rc\n\n', Buffer.of(0xe2, 0x9c), Buffer.of(0x93), '\u2028d\r\n', 'last'];
    const input = require('node:stream').Readable.from(chunks);
    console.log(await Array.fromAsync(require('node:readline').createInterface({ input, crlfDelay: Infinity })));
  },
  'a long file is iterated by a slow reader': async ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('rows', Array.from({ length: 30_000 }, (_, n) => `{"n":${n}}\n`).join(''));
    let total = 0;
    for await (const line of require('node:readline').createInterface({ input: fs.createReadStream('rows') })) {
      total += JSON.parse(line).n;
      if (total % 1000 === 0) await new Promise(setImmediate);
    }
    console.log(total);
  },
  'an error of the input ends the iteration': async ({ require, settle }) => {
    const input = require('node:fs').createReadStream('no');
    await settle(() => Array.fromAsync(require('node:readline').createInterface({ input })));
  },
  'questions take the next lines': ({ require }) => {
    const lines = require('node:readline').createInterface(process.stdin, process.stdout);
    lines.on('line', () => console.log('never'));
    lines.question('Name? ', (name) =>
      lines.question(`Hello ${name}. More? `, (more) => {
        console.log([more], lines.getPrompt());
        lines.close();
      }),
    );
  },
  'a question is a promise, until the interface closes': async ({ require, settle }) => {
    const lines = require('node:readline/promises').createInterface({ input: process.stdin, output: process.stdout });
    console.log(await lines.question('Name? '));
    lines.close();
    await settle(
      () => lines.question('Again? '),
      () => lines.write('x'),
      () => lines.pause(),
      () => lines.prompt(),
      () => lines.close(),
    );
  },
  'a question can be aborted or promisified': async ({ require, settle }) => {
    const readline = require('node:readline');
    const [input, controller] = [new (require('node:stream').PassThrough)(), new AbortController()];
    const lines = readline.createInterface({ input, output: process.stdout });
    const ask = require('node:util').promisify(lines.question).bind(lines);
    setImmediate(() => controller.abort());
    await settle(
      () => ask('One? ', { signal: controller.signal }),
      () => ask('Two? ', { signal: controller.signal }),
      () => Promise.all([ask('Three? '), input.write('yes\n')]),
    );
  },
  'a prompt is written before each line': ({ require }) => {
    const lines = require('node:readline').createInterface({
      input: process.stdin,
      output: process.stdout,
      prompt: '$ ',
    });
    lines.prompt();
    lines.on('line', (line) => {
      lines.setPrompt(`${line.length}> `);
      lines.prompt();
    });
    lines.on('close', () => console.log('bye', lines.terminal, lines.closed));
  },
  'an open question at the end of the input gets the unfinished line or nothing': ({ require }) => {
    const input = require('node:stream').Readable.from(['no newline']);
    const lines = require('node:readline').createInterface({ input });
    lines.question('? ', (answer) => console.log('answer', answer));
    lines.on('line', (line) => console.log('line', line)).on('close', () => console.log('close'));
  },
  'written text counts as input, and a signal closes': ({ require }) => {
    const [input, controller] = [new (require('node:stream').PassThrough)(), new AbortController()];
    const lines = require('node:readline').createInterface({ input, signal: controller.signal });
    for (const name of ['line', 'pause', 'resume', 'close']) lines.on(name, (...args) => console.log(name, args));
    lines.pause();
    lines.write('a\nb');
    controller.abort();
    console.log(input.listenerCount('data'), input.isPaused());
  },
  'the cursor is moved by escape sequences': ({ require, show }) => {
    const readline = require('node:readline');
    const { stdout } = process;
    show(
      () => [readline.cursorTo(stdout, 0), readline.cursorTo(stdout, 2, 3), readline.cursorTo(stdout)],
      () => [readline.moveCursor(stdout, -1, 2), readline.moveCursor(stdout, 3, -4), readline.moveCursor(stdout, 0, 0)],
      () => [-1, 0, 1].map((direction) => readline.clearLine(stdout, direction)),
      () => readline.clearScreenDown(stdout, (error) => console.log('cleared', error)),
      () => readline.clearLine(null, 0),
      () => readline.cursorTo(stdout, undefined, 1),
    );
  },
  'cursor moves are committed or rolled back': async ({ require, show }) => {
    const screen = new (require('node:readline/promises').Readline)(process.stdout);
    await screen.cursorTo(1, 1).rollback().clearLine(0).moveCursor(1, 0).clearScreenDown().commit();
    show(() => screen.cursorTo('left'));
  },
};
