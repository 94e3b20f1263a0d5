/** Recognizes failures that come from a difference between the sandbox and the user's machine, and gives their hints. */
import { type Hint, howToSet } from '../../hints.ts';
import { isLoopbackHost } from '../../policy/hosts.ts';
import { SKILL_DIR, TMP_DIR } from '../../sandbox-paths.ts';
import { findOwnServerHint } from './denials.ts';
import type { FailedRun } from './failed-run.ts';
import { findHiddenTrackedHint, findNoRepositoryHint } from './git.ts';
import { findMissingFileHint } from './missing-file.ts';
import { describeWriteOutside, findBrokenVenvHint, namesPathBeside } from './missing-in-workspace.ts';

type Recognizer = (lastError: string, run: FailedRun) => Hint | string | undefined;

const PERMISSION_DENIED = /permission denied|\bEACCES\b/i;
const EXIT_CANNOT_EXECUTE = 126;

const notExecutable: Recognizer = (text, { exit }) => {
  const wasStarting =
    (exit.kind === 'exited' && exit.exitCode === EXIT_CANNOT_EXECUTE) ||
    /in _execute_child|\bspawn(Sync)? \S+ EACCES|exit status 126/.test(text);
  if (!wasStarting || !PERMISSION_DENIED.test(text)) return undefined;
  return 'That file is not executable. Run it through its interpreter, as in `bash FILE`, or run `chmod +x` on it first.';
};

/** Any `cd` may lead there, unless it only goes up or out. */
const entersSkill = (command = '') => /\bcd\s+(?!\.\.)/.test(command);

const readOnly: Recognizer = (text, { spec }) => {
  const { workspace } = spec;
  if (workspace && text.split('\n').some((line) => PERMISSION_DENIED.test(line) && namesPathBeside(line, workspace)))
    return describeWriteOutside;
  const isInSkill = (line: string) => PERMISSION_DENIED.test(line) && new RegExp(`(^|['"‘ ])${SKILL_DIR}/`).test(line);
  if (!/\bEROFS\b|Read-only file system/.test(text) && !text.split('\n').some(isInSkill)) return undefined;
  if (workspace && !text.includes(`${SKILL_DIR}/`) && !entersSkill(spec.command)) return describeWriteOutside;
  const aboutCd = /\bcd\s/.test(spec.command ?? '')
    ? " After a `cd` into the skill's folder, a relative path is in that folder."
    : '';
  return `A skill can write only to its working directory, HOME and TMPDIR. Have it write there.${aboutCd}`;
};

/** On the user's machine, the temp folder may be on the project's file system. */
const crossDevice: Recognizer = (text, { spec: { workspace } }) =>
  workspace && /cross-device link/i.test(text) && new RegExp(`['"‘ ]${TMP_DIR}/`).test(text)
    ? 'In a sandbox, the temp folder is on another file system than the project, so no file can be renamed or linked between them. Run a command that starts with: export TMPDIR="$PWD";'
    : undefined;

const VARIABLE_NAME = /\b[A-Z][A-Z0-9]{0,30}(?:_[A-Z0-9]{1,30}){1,6}\b/g;
const SECRET_NAME = /(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PAT)$/;
const SAYS_UNSET =
  /\bnot (set|defined|found|provided|configured)|\b(unset|missing|required|requires|must be set|set|export)\b/i;

export function findUnsetVariables(text: string): string[] {
  const byInterpreter =
    /(?:os\.environ|<frozen os>|\/os\.py").*\nKeyError: '([A-Z]\w{0,63})'$/s.exec(text) ??
    /: ([A-Z][A-Z0-9_]{0,63}): (?:unbound variable|parameter (?:null or )?not set)/.exec(text);
  if (byInterpreter) return byInterpreter.slice(1);
  // An indented line is source code, unless it shows how to set a variable.
  // A name alone may be an error code, so the line must say more.
  return text
    .split('\n')
    .filter((line) => /^(\S|\s+export [A-Z_]+=)/.test(line) && SAYS_UNSET.test(line))
    .flatMap((line) => {
      const isAboutEnvironment = /environment|\benv\b|\bexport\b|not set|must be set/i.test(line);
      return (line.match(VARIABLE_NAME) ?? []).filter((name) => isAboutEnvironment || SECRET_NAME.test(name));
    });
}

const unsetVariable: Recognizer = (text, { broker }) => {
  const name = findUnsetVariables(text).find((each) => !broker.env[each]);
  if (!name) return undefined;
  const problem = `The skill asks for ${name}, and gets none of the host's environment variables.`;
  if (!SECRET_NAME.test(name)) {
    const setting = { flag: `--env ${name}=VALUE`, option: `env: {${name}: "VALUE"}`, policy: `env: {${name}: VALUE}` };
    return (entryPoint) => `${problem} To set it, ${howToSet(entryPoint, setting)}`;
  }
  const setting = {
    flag: `--secret ${name}@HOST`,
    option: `secrets: ["${name}@HOST"]`,
    policy: `secrets: {${name}: {from: "env:${name}", hosts: [HOST]}}, with "secrets: [${name}]" in the skill's rule`,
  };
  return (entryPoint) =>
    `${problem} If the skill should have this credential for an allowed HOST, ${howToSet(entryPoint, setting)}`;
};

const withheldSecret: Recognizer = (text, { broker }) => {
  const denial = broker.eventLog.denials.find(({ kind }) => kind === 'secret');
  if (!denial || !/\b401\b|unauthori[sz]ed|authenticat|invalid.{0,20}(key|token)/i.test(text)) return undefined;
  return 'The server got a placeholder instead of a secret. meta.denials says why the secret was not sent.';
};

/** A request that went through the broker may fail with the same words, because the host has no network. */
const directConnection: Recognizer = (text, { broker }) => {
  const isOffline = /Temporary failure in name resolution|Network is unreachable|\b(EAI_AGAIN|ENETUNREACH)\b/.test(
    text,
  );
  if (!isOffline || broker.network.requests > 0) return undefined;
  return 'A sandbox has no DNS and no direct connections, whatever hosts are allowed. Only HTTP and HTTPS work, WebSockets included, from a client that uses the proxy in HTTPS_PROXY.';
};

/** The proxy never refuses a connection, so a client that was refused has gone around it. */
const directToLoopback: Recognizer = (text, { spec }) => {
  const isRefused = /^ConnectionRefusedError|Connect call failed|connect ECONNREFUSED/m.test(text);
  if (!isRefused || !spec.policy.network.allow.some(({ host }) => isLoopbackHost(host))) return undefined;
  return "A direct connection reaches only a server inside the sandbox. An allowed port of the host is reached only by an HTTP client that uses the proxy in HTTP_PROXY. Python's http.client does not, and aiohttp does only with trust_env=True.";
};

const noTerminal: Recognizer = (text) =>
  /^EOFError: EOF when reading a line|\/dev\/tty\b/m.test(text)
    ? 'The skill waits for a person to type, and a sandbox has no terminal. Pass the answers as arguments or on stdin.'
    : undefined;

const noBrowser: Recognizer = (text) =>
  /Executable doesn't exist at \S*(ms-playwright|\.browsers)|<3 Playwright Team|Could not find Chrome\b/.test(text)
    ? 'The skill needs a browser. Playwright and Puppeteer get Chromium, and no other, if the sandbox has it: install chromium on the host, or for a container add it to dependencies.apt in the policy.'
    : undefined;

const RECOGNIZERS = [
  noBrowser,
  findBrokenVenvHint,
  findNoRepositoryHint,
  findHiddenTrackedHint,
  notExecutable,
  readOnly,
  crossDevice,
  noTerminal,
  directConnection,
  withheldSecret,
  findMissingFileHint,
  unsetVariable,
  findOwnServerHint,
  directToLoopback,
];

export function findHint(lastError: string, run: FailedRun): Hint | undefined {
  for (const recognize of RECOGNIZERS) {
    const hint = recognize(lastError, run);
    if (hint) return typeof hint === 'string' ? () => hint : hint;
  }
  return undefined;
}
