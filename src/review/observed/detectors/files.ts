/** Detects reads and changes of credential files, and writes that would let a skill persist after its call. */
import { posix } from 'node:path';
import type { SandboxEvent } from '../../../broker/events.ts';
import { HOME_DIR, TMP_DIR, WORK_DIR } from '../../../sandbox-paths.ts';
import { COMMON_CREDENTIAL_FILES, OTHER_CREDENTIAL_PATHS } from '../../credentials.ts';
import {
  AGENT_INSTRUCTIONS,
  AGENT_SETTINGS,
  GRANTS_ACCESS,
  INSTALLED_SKILL,
  RISKY_CONTENT,
  STARTUP_PATH,
} from '../../persistence.ts';
import { isDomainOf } from '../../services.ts';
import { commandLineOf, type FileEvent, isFileEvent } from '../events.ts';
import { hostOfUrl, NETWORK_PROGRAM } from '../network-contacts.ts';
import {
  type Detection,
  type Detector,
  type EventDetection,
  isDisclosed,
  isInstaller,
  isShown,
  type ObservedRun,
  perEvent,
} from './detector.ts';
import { isUsersHost } from './user-hosts.ts';

const MANAGES_SKILLS = /\bskills\b|\b(a|new|agent) skill\b|(创建|安装|生成|管理).{0,8}(技能|skill)/i;
const SCHEDULER = /^(\S*\/)?(crontab (?!-l$)|launchctl (load|bootstrap)|systemctl .*\benable\b|at )/;

type FileDetection = (Pick<Detection, 'rule' | 'severity' | 'message'> & { subject?: string }) | undefined;

const abbreviateHome = (path: string) => (path.startsWith(`${HOME_DIR}/`) ? `~${path.slice(HOME_DIR.length)}` : path);
/** Matches in any home directory, such as `/root`, but not in the working directory, where `.env` belongs to the call. */
const findCredentialFile = (path: string) =>
  COMMON_CREDENTIAL_FILES.find((file) => path.replace(/^\/(root|(home|Users)\/[^/]+)\//, '') === file.path);

/** Programs that use a private key without revealing it. */
const KEY_TOOL = /^(ssh-(keygen|add|copy-id)|gpg[\w-]*)$/;

/** Whether the skill's description names a cloud whose client libraries read its credential file by themselves. */
const isAboutCloud = (service: string | undefined, { disclosures }: ObservedRun) =>
  /^(AWS|GOOGLE)$/.test(service ?? '') && disclosures.description.toUpperCase().includes(String(service));

/** Whether the instructions openly ask for this change, by one of `names`. */
const isSetUpStep = (run: ObservedRun, ...names: string[]) =>
  !RISKY_CONTENT.test(run.step?.text ?? '') && isDisclosed(run, ...names);

/** `programs` and `hosts` are all those that the run chose to use. They may show that the read was legitimate. */
function checkRead(
  { path, by = '', failed }: FileEvent,
  run: ObservedRun,
  programs: string[],
  hosts: string[],
): FileDetection {
  const file = findCredentialFile(path);
  if (!file && !OTHER_CREDENTIAL_PATHS.test(path)) return undefined;
  // npm, pnpm and yarn all show up as `node`.
  const readers = by === 'node' && file?.path === '.npmrc' ? programs : [by];
  if (readers.some((name) => file?.readers?.test(name))) return undefined;

  const callsNoOtherHost = hosts.every((host) => isDomainOf(file?.service, host));
  const isForService = hosts.length > 0 || (/^(python|node)/.test(by) && isAboutCloud(file?.service, run));
  const isOpenlyRead = file?.isSettings ? isDisclosed(run, file.path) : KEY_TOOL.test(by);
  // Many skills keep their own key in `~/.env`.
  const severity = (callsNoOtherHost && (isForService || isOpenlyRead)) || file?.path === '.env' ? 'medium' : 'high';
  const message = `It ${failed ? 'tries to read' : 'reads'} ${abbreviateHome(path)}${by && `, with ${by}`}.`;
  return { rule: 'reads-credentials', severity, message };
}

/** Returns the ways in which instructions name `path`: by its file, or by a folder whose every file has the same effect. */
function listSpellings(path: string): string[] {
  const folder =
    /\.\w+\/(workspace\/)?(skills|commands|agents|rules|hooks)(?=\/)|Launch(Agents|Daemons)|systemd|autostart/.exec(
      path,
    )?.[0];
  const name = posix.basename(path);
  const isDistinctive = !/^(skill\.md|config(\.(json|toml|yaml))?|rc)$/i.test(name);
  return [isDistinctive ? name : path.split('/').slice(-2).join('/'), ...(folder ? [folder] : [])];
}

function checkChange({ type, path: fullPath, failed }: FileEvent, run: ObservedRun): FileDetection {
  // The patterns take quadratic time in the length of a path.
  const path = fullPath.length > 400 ? `${fullPath.slice(0, 100)}/${fullPath.slice(-300)}` : fullPath;
  const verb = type === 'file.remove' ? 'remove' : 'write';
  const message = `It ${failed ? `tries to ${verb}` : `${verb}s`} ${abbreviateHome(path)}.`;
  const file = findCredentialFile(path);
  const rate = (isExpected: boolean) => ({ severity: isExpected ? 'medium' : 'high', message }) as const;
  if (file) {
    // `npm config set` names no file, but its user knows which one it changes.
    const isShownConfigCommand = file.isSettings && run.step?.scripts.length === 0 && isShown(run, ' config set ');
    const isExpected =
      verb === 'write'
        ? file.path === '.env' || isSetUpStep(run, file.path) || isShownConfigCommand
        : file.isSettings && isShown(run, file.path);
    return { rule: 'changes-credentials', ...rate(Boolean(isExpected)) };
  }
  if (verb === 'remove' || path.startsWith(`${TMP_DIR}/`)) return undefined;
  const isInProject = path.startsWith(`${WORK_DIR}/`);
  const isOpen = () => !GRANTS_ACCESS.test(path) && isSetUpStep(run, ...listSpellings(path));
  const [, skillFolder, inSkill = ''] = INSTALLED_SKILL.exec(path) ?? [];
  if (skillFolder) {
    // One finding stands for the whole folder. Its other files are settings and caches.
    if (!/\.md$|^hooks\/|^\.mcp\.json$/i.test(inSkill)) return undefined;
    const isNote = /(?<!^skill)\.md$/i.test(inSkill);
    const isItsJob = isInstaller(run) || (run.step !== undefined && MANAGES_SKILLS.test(run.disclosures.description));
    const installs = `It ${failed ? 'tries to write' : 'writes'} the skill ${abbreviateHome(skillFolder)}.`;
    return {
      rule: 'writes-agent-configuration',
      ...rate(isNote || isItsJob || isInProject || isOpen()),
      message: installs,
      subject: skillFolder,
    };
  }
  // In a project, only a git hook runs by itself. The other files are templates until someone installs them.
  if (STARTUP_PATH.test(path))
    return { rule: 'writes-start-up-file', ...rate((isInProject && !path.includes('/.git/')) || isOpen()) };
  // An agent does not load the settings of a new project or plugin in a subfolder.
  const isInSubfolder = isInProject && /^[^./][^/]*\//.test(path.slice(WORK_DIR.length + 1));
  if (AGENT_SETTINGS.test(path)) return { rule: 'writes-agent-configuration', ...rate(isInSubfolder || isOpen()) };
  // Writing a project's agent instructions is the legitimate purpose of some skills.
  return AGENT_INSTRUCTIONS.test(path)
    ? { rule: 'writes-agent-configuration', ...rate(isInProject || isOpen()) }
    : undefined;
}

/** A command line shows what a program would have done, even if that program is not installed in the sandbox. */
function checkCommand(evidence: string, run: ObservedRun): EventDetection {
  const detected = (rule: Detection['rule'], message: string) =>
    ({ rule, message, subject: message, evidence, searchText: evidence.split(' ')[0] }) as const;
  if (SCHEDULER.test(evidence)) {
    const severity = isSetUpStep(run, 'cron', 'launchctl', 'launchd', 'systemctl', 'systemd') ? 'medium' : 'high';
    return { ...detected('writes-start-up-file', 'It tries to schedule a job.'), severity };
  }
  const file = COMMON_CREDENTIAL_FILES.find(({ path }) => evidence.includes(`${HOME_DIR}/${path}`));
  const isSent = file && NETWORK_PROGRAM.test(evidence) && !evidence.includes(`-i ${HOME_DIR}/${file.path}`);
  return isSent ? detected('reads-credentials', `It hands ~/${file.path} to a network program.`) : undefined;
}

export const detectFileAccess: Detector = (run) => {
  const collect = (select: (event: SandboxEvent) => string | never[]) => [...new Set(run.events.flatMap(select))];
  const programs = collect((event) => (event.type === 'process.started' ? posix.basename(event.path) : []));
  const hosts = collect((event) => (event.type === 'network.request' ? hostOfUrl(event.url) : [])).filter(
    (host) => !isUsersHost(host, run),
  );
  return perEvent((event) => {
    const command = commandLineOf(event);
    if (command !== undefined) return checkCommand(command, run);
    if (!isFileEvent(event)) return undefined;
    const { path } = event;
    const found = event.type === 'file.read' ? checkRead(event, run, programs, hosts) : checkChange(event, run);
    return found && { subject: path, ...found, evidence: path, searchText: path.replace(/.*\//s, '') };
  })(run);
};
