/** Runs the manual's examples in a temporary project, which has the package, its skills and its own state folder. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import { filesOf } from '../support/catalog.js';
// Importing this keeps commands from using the machine's own Docker engine when there is no test engine.
import '../support/engine.js';
import { folder, ROOT } from '../support/sandbox.js';
import { example, fillIn, read, splitCommands } from './blocks.js';
import { isRun } from './not-run.js';

/** Patterns for what commands print. */
export const SUCCESS = /"status": ?"success"/;
export const TOKEN = /^\S{30,}\s*$/;
export const LISTENING = /^Listening on /m;
export const NOTHING = /^$/;
export const SALES = { 'sales.csv': read('skills/csv-summary/examples/sales.csv') };

const bin = folder();
symlinkSync(join(ROOT, 'bin/sandbox.js'), join(bin, 'sandbox'));

const servers = [];
export const stopServers = () => Promise.all(servers.splice(0).map((stop) => stop()));
after(stopServers);

/** Returns the files of the skill `orders.status`, which many examples use, in the folder `path`. */
export const orders = (path, more) =>
  filesOf(
    {
      name: 'orders.status',
      description: 'Where a shipped order is.',
      triggers: ['where is my order'],
      parameters: { id: { type: 'string', required: true } },
      code: 'export default ({ id }) => ({ id, state: "shipped" })',
      files: { 'examples/shipped.json': '{"id": "42"}' },
      ...more,
    },
    `${path}/`,
  );

/** Turns a synopsis into a command, with every optional part and the first of any alternatives. */
const expandSynopsis = (command) =>
  command
    .replace(/\[(--[^\]]*|[A-Z]+)(?:\.\.\.)?\]/g, (_, part) => part.replace(/\|\S+|\.\.\./, ''))
    .replace(/\bnpx (?=sandbox )/g, '');

export class Project {
  /** Maps the default address to the one that the last `sandbox serve` got, because the default port may be taken. */
  #served = {};

  constructor(files = {}) {
    this.cwd = folder(files);
    for (const name of ['skills', 'examples'])
      cpSync(join(ROOT, name), join(this.cwd, name), { recursive: true, force: false });
    mkdirSync(join(this.cwd, 'node_modules'));
    symlinkSync(ROOT, join(this.cwd, 'node_modules/skill-sandbox'));
    const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
    this.env = { ...process.env, PATH, SANDBOX_STATE: folder() };
  }

  #start(command, options) {
    const { cwd, env } = this;
    return spawn('bash', ['-o', 'pipefail', '-c', command], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
      ...options,
    });
  }

  /** Returns the stdout of a command, which must exit with the code `expected`. */
  async sh(command, expected = 0) {
    const child = this.#start(command);
    const [[code], stdout, stderr] = await Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
    assert.equal(code, expected, `${command} exited with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  /** Runs a command on a pseudo-terminal, where `sandbox` prints its readable view. Returns stdout and stderr together. */
  async terminal(command, expected = 0) {
    const quoted = `'${fillIn(command).replaceAll("'", `'\\''`)}'`;
    return stripVTControlCharacters(await this.sh(`script -qec ${quoted} /dev/null`, expected));
  }

  async json(command, expected) {
    return JSON.parse(await this.sh(`${command} --json`, expected));
  }

  /** Starts a server or a worker, and returns what it prints until it is ready. */
  async #serve(command) {
    const child = this.#start(command.replace(/ &$/, '').replace('sandbox serve', '$& --port 0'), { detached: true });
    const [closed, stderr] = [once(child, 'close'), text(child.stderr)];
    servers.push(() => child.exitCode ?? (process.kill(-child.pid) && closed));
    let stdout = '';
    for await (const chunk of child.stdout) {
      stdout += chunk;
      const [, port] = /Listening on http:\/\/127\.0\.0\.1:(\d+)\n/.exec(stdout) ?? [];
      if (port) this.#served = { 'localhost:7878': `localhost:${port}` };
      if (port || /takes calls for: .*\n/.test(stdout)) return stdout;
    }
    assert.fail(`${command} ended:\n${await stderr}`);
  }

  async #follow(command, code) {
    const [, variable, inner] = /^(?:export )?(\w+)=\$\((.*)\)$/.exec(command) ?? [];
    if (variable) this.env[variable] = (await this.sh(inner)).trim();
    if (variable) return this.env[variable];
    return /\bsandbox (serve|worker)\b/.test(command) ? this.#serve(command) : this.sh(command, code);
  }

  /**
   * Runs a shell block, and returns what each command printed. `outcomes` has an item for each command: a pattern for
   * its stdout, or `[exitCode, pattern]`. `values` maps placeholders to their replacements.
   */
  async follow(block, outcomes, values) {
    const commands = splitCommands(block).filter(isRun);
    assert.equal(commands.length, outcomes.length, 'Each command needs its outcome.');
    const printed = [];
    for (const [index, written] of commands.entries()) {
      const [pattern, code] = [outcomes[index]].flat().reverse();
      printed.push(await this.#follow(fillIn(expandSynopsis(written), { ...this.#served, ...values }), code));
      assert.match(printed.at(-1), pattern, `${written} printed:\n${printed.at(-1)}`);
    }
    return printed;
  }

  /** Runs the parts as one module, and returns the value of the last part, which must be an expression. */
  async evaluate(...parts) {
    const code = [...parts.slice(0, -1), `console.log(JSON.stringify(${parts.at(-1)}));`];
    writeFileSync(join(this.cwd, 'example.mjs'), fillIn(code.join('\n')));
    return JSON.parse(await this.sh('node example.mjs'));
  }
}

/** Tests a shell block that needs no setup other than `files`. */
export const shellExample = (page, marker, outcomes, { files, values } = {}) =>
  example(page, 'sh', marker, (block) => new Project(files).follow(block, outcomes, values));
