/**
 * Makes raw system calls from inside a real worker or reader, as code that had escaped from V8 would. The test loads
 * this function ahead of the process's own code. It runs when that code first writes to the host, and reports on stderr.
 */
export function installProbe({ koffiPath, attempts }) {
  const fs = process.getBuiltinModule('node:fs');
  const koffi = process.getBuiltinModule('node:module').createRequire('/')(koffiPath);
  const syscall = koffi.load(null).func('syscall', 'long', Array(7).fill('long'));
  const { getSystemErrorName } = process.getBuiltinModule('node:util');
  const held = [];
  const toWord = (argument) => {
    if (typeof argument === 'number') return argument;
    held.push(typeof argument === 'string' ? Buffer.from(`${argument}\0`) : Buffer.from(argument));
    return koffi.address(held.at(-1));
  };
  const { writeSync } = fs;
  fs.writeSync = (...args) => {
    fs.writeSync = writeSync;
    const results = Object.entries(attempts).map(([name, words]) => {
      const result = syscall(...words.map(toWord), ...Array(7 - words.length).fill(0));
      return [name, result === -1 ? getSystemErrorName(-koffi.errno()) : 'allowed'];
    });
    writeSync(2, `${JSON.stringify(Object.fromEntries(results))}\n`);
    return writeSync(...args);
  };
}
