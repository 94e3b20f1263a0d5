/** Implements `sandbox policy explain`. */
import { SELECTABLE_BACKENDS } from '../backend-names.ts';
import { formatPairs } from '../display-text.ts';
import { explainPolicy, isUrl } from '../operations/explain-policy.ts';
import { describeDownload } from '../packages/downloads.ts';
import { Runtime } from '../runtime/runtime.ts';
import { type PolicyFlags, toGrants, toSandboxOptions } from './flags.ts';
import { formatColumns, formatJson } from './terminal.ts';

interface ExplainFlags extends PolicyFlags {
  url?: string[];
  method: string;
  workspace?: string;
}

/** `first` is a skill or, if it has a URL scheme, the first URL. */
export async function policyExplainCommand(first: string | undefined, more: string[], flags: ExplainFlags) {
  await using runtime = new Runtime(toSandboxOptions(flags), { isLongLived: false });
  const target = first !== undefined && !isUrl(first) ? first : undefined;
  const urls = [...(first && !target ? [first] : []), ...more, ...(flags.url ?? [])];
  const { root, command, backend, workspace, method } = flags;
  const options = { ...toGrants(flags), root, command, backend, workspace, method, urls };
  const { report, policy, packages } = await explainPolicy(runtime, target, options);
  const { rules, tier, visibility, approval, limits, secrets, env, install } = report;

  const orNone = (list: string[]) => (list.length > 0 ? list : 'none');
  const approvalText = approval === 'deny' ? 'which is denied' : `approvals: ${report.approvals.join(', ') || 'none'}`;
  const formatSecret = ({ name, hosts, exposed }: (typeof secrets)[number]) =>
    exposed ? `${name}, exposed` : `${name} to ${hosts.join(', ')}`;
  const callExceptions = policy.calls.deny.map((glob) => `but not ${glob}`);
  const text = formatColumns([
    ['Skill', report.skill ?? 'any that no rule matches'],
    ['Digest', report.digest ?? undefined],
    ['Backend', report.backend ? `${report.backend.backend}, because ${report.backend.reason}` : undefined],
    ['Dependencies', packages.length > 0 ? [...packages.map(describeDownload), `install: ${install}`] : []],
    ['Apt packages', report.apt.length > 0 ? `${report.apt.join(', ')} (in a container)` : undefined],
    ['Rules', orNone(rules)],
    ['Tier', `${tier}, ${approvalText}`],
    ['Visibility', visibility],
    ['Limits', formatPairs(limits).join(' ')],
    ['Allowed hosts', orNone(report.network.allow)],
    ['Denied hosts', report.network.deny],
    ['Declared hosts', report.network.declared],
    ['Unlisted hosts', report.network.unlisted],
    ['Approved hosts', report.network.remembered],
    ['Fixed names', formatPairs(report.network.resolve)],
    ['Secrets', orNone(secrets.map(formatSecret))],
    ['Environment', formatPairs(env)],
    ['May call', policy.calls.allow.length > 0 ? [policy.calls.allow.join(', '), ...callExceptions] : []],
    ['May change', report.changes.allow],
    ['Workspace', `access: ${report.workspace.access}, if the call has one`],
    ['Also hidden', report.workspace.hide],
    ['Not hidden', report.workspace.show],
    ['Handling', formatPairs(report.handling).filter((pair) => !/=(off|fresh)$/.test(pair))],
    ...SELECTABLE_BACKENDS.map((name): [string, string | string[]] => [
      name.replace(/^./, (first) => first.toUpperCase()),
      policy[name] && (!report.backend || report.backend.backend === name) ? formatPairs(policy[name]).join(' ') : [],
    ]),
    ['Warnings', report.warnings],
    ...report.urls.map(({ url, method, allowed, asks, reason, hint }): [string, string[]] => [
      allowed ? 'Allowed' : asks ? 'Asked' : 'Denied',
      [`${method} ${url}: ${reason}`, ...(hint ? [hint] : [])],
    ]),
  ]);
  process.stdout.write(flags.json ? formatJson(report) : text);
  return 0;
}
