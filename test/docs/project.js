/** A reader's folder: the package installed, a copy of its skills and examples, and a state of its own. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after } from 'node:test';
import { filesOf } from '../support/catalog.js';
// Without a test engine, this points every command away from the machine's own.
import '../support/engine.js';
import { folder, ROOT } from '../support/sandbox.js';
import { commandsOf, filled } from './blocks.js';
import { isRun } from './not-run.js';

const bin = folder();
symlinkSync(join(ROOT, 'bin/sandbox.js'), join(bin, 'sandbox'));

const servers = [];
export const stopServers = () => Promise.all(servers.splice(0).map((stop) => stop()));
after(stopServers);

/** The skill that the manual keeps coming back to, as files below `path`. */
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

/** A synopsis is run with all of its optional parts, and the first of any alternatives. */
const spelledOut = (command) =>
  command
    .replace(/\[(--[^\]]*|[A-Z]+)(?:\.\.\.)?\]/g, (_, part) => part.replace(/\|\S+|\.\.\./, ''))
    .replace(/\bnpx (?=sandbox )/g, '');

export class Project {
  /** Where the last `sandbox serve` listens. It stands in for the default port, which may be taken. */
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

  /** Gives the stdout of a command, which must exit with `expected`. */
  async sh(command, expected = 0) {
    const child = this.#start(command);
    const [[code], stdout, stderr] = await Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
    assert.equal(code, expected, `${command} exited with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  async json(command, expected) {
    return JSON.parse(await this.sh(`${command} --json`, expected));
  }

  /** Gives what a server or a worker prints until it is ready, and leaves it running. */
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
   * Runs a shell block. `outcomes` has, for each command, a pattern for its stdout, or an exit code and such a pattern.
   * `values` fills in the placeholders.
   */
  async follow(block, outcomes, values) {
    const commands = commandsOf(block).filter(isRun);
    assert.equal(commands.length, outcomes.length, 'Each command needs its outcome.');
    const printed = [];
    for (const [index, written] of commands.entries()) {
      const [pattern, code] = [outcomes[index]].flat().reverse();
      printed.push(await this.#follow(filled(spelledOut(written), { ...this.#served, ...values }), code));
      assert.match(printed.at(-1), pattern, `${written} printed:\n${printed.at(-1)}`);
    }
    return printed;
  }

  /** Runs the parts as one module, and gives the value of the last, which is an expression. */
  async evaluate(...parts) {
    const code = [...parts.slice(0, -1), `console.log(JSON.stringify(${parts.at(-1)}));`];
    writeFileSync(join(this.cwd, 'example.mjs'), filled(code.join('\n')));
    return JSON.parse(await this.sh('node example.mjs'));
  }
}
