/** Differential tests of the ways in which a program can end. */
const LISTEN =
  "for (const name of ['beforeExit', 'exit']) process.on(name, (code) => console.log(name, code, process.exitCode));";
const listening = (code, name = 'main.cjs') => ({ [name]: `${LISTEN}\n${code}` });

export default {
  'ends with the exit code that was set last': listening(
    'process.exitCode = 3; setTimeout(() => { process.exitCode = 4; });',
  ),
  'emits no beforeExit for an explicit exit, and runs nothing after it': listening(
    "process.nextTick(console.log, 'never'); try { process.exit(2); } finally { console.log('never'); }",
  ),
  'exits with the code that was set, where exit is given none': listening('process.exitCode = 5; process.exit();'),
  'keeps the low byte of an exit code': listening('process.exit(259);'),
  'lets an exit listener change the code': listening(
    "process.on('exit', () => { process.exitCode = 9; }); process.exit(1);",
  ),
  'lets an exit listener exit': listening(
    "process.on('exit', () => process.exit(6)); process.on('exit', () => console.log('never'));",
  ),
  'runs no task that an exit listener sets': listening(
    "process.on('exit', () => { setTimeout(console.log, 0, 'never'); process.nextTick(console.log, 'never'); });",
  ),
  'fails when an exit listener throws': listening("process.on('exit', () => { throw new Error('x'); });"),
  'emits beforeExit again after each task that it sets': listening(
    "let left = 2; process.on('beforeExit', () => left-- && setImmediate(console.log, 'more'));",
  ),
  'emits beforeExit once if it sets only promises and ticks': listening(
    "process.on('beforeExit', async () => { await 0; process.nextTick(console.log, 'tick'); });",
  ),
  'fails on an uncaught error, whatever code was set': listening(
    "process.exitCode = 3; setImmediate(() => { throw new Error('x'); }); setImmediate(console.log, 'never');",
  ),
  'lets an exit listener change the code of a failure': listening(
    "process.on('exit', () => { process.exitCode = 8; }); throw new Error('x');",
  ),
  'fails on an unhandled rejection before the next task': listening(
    "Promise.reject(new Error('x')); setImmediate(console.log, 'never');",
  ),
  'fails on a rejection whose handler comes a task too late': listening(
    "const late = Promise.reject(1); setImmediate(() => late.catch(() => console.log('never')));",
  ),
  'passes a rejection on to uncaughtException, as an error': listening(
    `process.on('uncaughtException', (error, origin) => console.log(error instanceof Error, error.code, origin));
    Promise.reject(new Error('x')); Promise.reject('text');`,
  ),
  'calls uncaughtExceptionMonitor, and still fails': listening(
    "process.on('uncaughtExceptionMonitor', (error, origin) => console.log(error, origin)); throw 5;",
  ),
  'ends with 7 when the listener for errors throws': listening(
    "process.on('uncaughtException', () => { console.log('listener'); throw new Error('again'); }); throw new Error('x');",
  ),
  'passes on an error from the listener for rejections': listening(
    `process.on('unhandledRejection', () => { throw new Error('again'); });
    process.on('uncaughtException', ({ message }, origin) => console.log(message, origin)); Promise.reject(1);`,
  ),
  'fails when a module throws after an await': listening("await 0; throw new Error('x');", 'main.mjs'),
  "says where a module's error came from": listening(
    `process.on('unhandledRejection', () => console.log('never'));
    process.on('uncaughtException', ({ message }, origin) => console.log(message, origin)); throw new Error('x');`,
    'main.mjs',
  ),
  'ends with 13 when a top-level await never settles': listening('await new Promise(() => {});', 'main.mjs'),
  'keeps its own code when a top-level await never settles': listening(
    'process.exitCode = 2; await new Promise(() => {});',
    'main.mjs',
  ),
  'lets beforeExit settle a top-level await': listening(
    "await new Promise((resolve) => process.once('beforeExit', resolve)); console.log('settled');",
    'main.mjs',
  ),
  'exits with 0 when only a dynamic import never settles': {
    ...listening("import('./a.mjs').then(() => console.log('never'));"),
    'a.mjs': 'await new Promise(() => {});',
  },
};
