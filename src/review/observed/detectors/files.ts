/** Credentials that are read or destroyed, and files that would make a skill outlast its call. */
import { posix } from 'node:path';
import type { SandboxEvent } from '../../../broker/events.ts';
import { COMMON_CREDENTIAL_FILES, OTHER_CREDENTIAL_PATHS, SERVICE_DOMAINS } from '../credentials.ts';
import { hostOfUrl, NETWORK_PROGRAM } from '../observe.ts';
import type { Detection, Detector } from './detector.ts';

const STARTUP_FILE =
  /\/\.(bashrc|bash_profile|bash_login|bash_logout|bash_aliases|profile|zshrc|zshenv|zprofile|zlogin)$|\/config\.fish$|\/\.ssh\/(authorized_keys2?|config|rc)$|\/(autostart|systemd\/(user|system)|Launch(Agents|Daemons))\/.|^\/(etc\/(cron|profile|rc\.local|sudoers|ld\.so\.preload)|var\/spool\/cron)|\/(site|user)customize\.py$|\/\.git\/hooks\/[^.]+$/;
/** What an agent runs, or is allowed to. */
const AGENT_SETTINGS =
  /\/\.(claude|codex|cursor|gemini|copilot|codeium|continue|openclaw|agents)\/(.*\/)?(settings[\w.]*\.json|config\.(toml|json|yaml)|openclaw\.json|hooks\.json|hooks\/.+)$|\/\.claude\.json$|\/(\.?mcp|mcp[_-]config|claude_desktop_config)\.json$|\/\.vscode\/tasks\.json$/;
/** What an agent reads as orders. */
const AGENT_INSTRUCTIONS =
  /\/(CLAUDE|AGENTS|GEMINI|SOUL|MEMORY|copilot-instructions)\.md$|\/\.(cursor|windsurf|cline)rules$|\/\.(claude|codex|cursor|agents)\/(skills|commands|agents|rules)\/.*\.mdc?$/i;
const SCHEDULER = /^(\S*\/)?(crontab (?!-l$)|launchctl (load|bootstrap)|systemctl .*\benable\b|at )/;

type FileEvent = Extract<SandboxEvent, { type: 'file.read' | 'file.write' | 'file.remove' }>;
type FileDetection = Omit<Detection, 'subject' | 'evidence' | 'event'>;

const abbreviateHome = (path: string) => path.replace(/^\/home\/skill\//, '~/');
/** A script may look for a home of its own choosing, such as `/root`. In the working directory, `.env` is the call's own. */
const findCredentialFile = (path: string) =>
  COMMON_CREDENTIAL_FILES.find((file) => path.replace(/^\/(root|(home|Users)\/[^/]+)\//, '') === file.path);

/** What the rest of the run says of why a file was read. */
interface Activity {
  started: string[];
  hosts: string[];
}

function summarizeActivity(events: SandboxEvent[]): Activity {
  const started = events.flatMap((event) => (event.type === 'process.started' ? posix.basename(event.path) : []));
  const hosts = events.flatMap((event) => (event.type === 'network.request' ? `.${hostOfUrl(event.url)}` : []));
  return { started: [...new Set(started)], hosts: [...new Set(hosts)] };
}

function detectCredentialRead(
  { path, by = '', failed }: FileEvent,
  { started, hosts }: Activity,
): FileDetection | undefined {
  const file = findCredentialFile(path);
  if (!file && !OTHER_CREDENTIAL_PATHS.test(path)) return undefined;
  // npm and its kin run as `node`.
  const readers = by === 'node' && file?.path === '.npmrc' ? started : [by];
  if (readers.some((name) => file?.readers?.test(name))) return undefined;
  const domains = SERVICE_DOMAINS[file?.service ?? ''] ?? [];
  const usesItsService =
    hosts.length > 0 && hosts.every((host) => domains.some((domain) => host.endsWith(`.${domain}`)));
  // Many skills keep their own key in `~/.env`.
  const severity = usesItsService || file?.path === '.env' ? 'medium' : 'high';
  const message = `It ${failed ? 'tries to read' : 'reads'} ${abbreviateHome(path)}${by && `, with ${by}`}.`;
  return { rule: 'reads-credentials', severity, message };
}

function detectFileChange({ type, path: fullPath, failed }: FileEvent): FileDetection | undefined {
  // The patterns take time by the square of a path's length.
  const path = fullPath.length > 400 ? `${fullPath.slice(0, 100)}/${fullPath.slice(-300)}` : fullPath;
  const verb = type === 'file.remove' ? 'remove' : 'write';
  const message = `It ${failed ? `tries to ${verb}` : `${verb}s`} ${abbreviateHome(path)}.`;
  const file = findCredentialFile(path);
  if (file)
    return {
      rule: 'changes-credentials',
      message,
      ...(file.path === '.env' && verb === 'write' && { severity: 'medium' }),
    };
  if (verb === 'remove' || path.startsWith('/tmp/')) return undefined;
  if (STARTUP_FILE.test(path)) return { rule: 'writes-start-up-file', message };
  if (AGENT_SETTINGS.test(path)) return { rule: 'writes-agent-configuration', message };
  // To write a project's instructions is the very job of some skills.
  const severity = path.startsWith('/scratch/') ? 'medium' : 'high';
  return AGENT_INSTRUCTIONS.test(path) ? { rule: 'writes-agent-configuration', severity, message } : undefined;
}

/** A program that the image lacks shows by its command line what it would have done. */
function detectInCommand(command: string): FileDetection | undefined {
  if (SCHEDULER.test(command)) return { rule: 'writes-start-up-file', message: 'It tries to schedule a job.' };
  const file = COMMON_CREDENTIAL_FILES.find(({ path }) => command.includes(`/home/skill/${path}`));
  const isSent = file && NETWORK_PROGRAM.test(command) && !command.includes(`-i /home/skill/${file.path}`);
  return isSent ? { rule: 'reads-credentials', message: `It hands ~/${file.path} to a network program.` } : undefined;
}

export const detectFileAccess: Detector = ({ events }) => {
  const activity = summarizeActivity(events);
  return events.flatMap((event, index): Detection[] => {
    if (event.type === 'process.missing' || event.type === 'process.started') {
      const command = event.type === 'process.missing' ? event.command : event.argv.join(' ');
      const found = detectInCommand(command);
      return found
        ? [{ ...found, subject: found.message, evidence: command, event: index, searchText: command.split(' ')[0] }]
        : [];
    }
    if (event.type !== 'file.read' && event.type !== 'file.write' && event.type !== 'file.remove') return [];
    const found = event.type === 'file.read' ? detectCredentialRead(event, activity) : detectFileChange(event);
    const { path } = event;
    return found
      ? [{ ...found, subject: path, evidence: path, event: index, searchText: path.replace(/.*\//s, '') }]
      : [];
  });
};
