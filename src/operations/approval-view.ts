/** What would run, for the person who decides. Only the sandbox's own words start a line. */

import type { ApprovalSubject } from '../approvals/request.ts';
import type { Row } from '../plain-text.ts';
import { pairs } from '../plain-text.ts';

const LONGEST_SHOWN = 2000;

/** A skill's description is never shown: it could say anything. */
export function subjectRows(subject: ApprovalSubject, isWhole = false): Row[] {
  const { skill, script, command, digest, caller, via, input, args, stdin, files, downloads, access } = subject;
  const shown = (value: unknown) => {
    const text = JSON.stringify(value);
    if (isWhole || text.length <= LONGEST_SHOWN) return text;
    return `${text.slice(0, LONGEST_SHOWN)}… (${text.length - LONGEST_SHOWN} more characters are not shown)`;
  };
  return [
    ['Skill', `${skill} (${script ?? 'a command'}), tier ${access.tier}`],
    ['Command', command ?? undefined],
    ['Digest', digest],
    ['Caller', caller === 'local' && !via ? undefined : `${caller}${via ? `, by way of the skill ${via.skill}` : ''}`],
    ['Input', input === undefined ? undefined : shown(input)],
    ['Arguments', args.length > 0 ? shown(args) : undefined],
    ['Stdin', stdin ? `${stdin.bytes} bytes${isWhole ? `, sha256 ${stdin.sha256}` : ''}` : undefined],
    [
      'Files',
      isWhole
        ? files.map(({ path, bytes, sha256 }) => `${shown(path)}, ${bytes} bytes, sha256 ${sha256}`)
        : files.length > 0
          ? shown(files.map(({ path }) => path))
          : undefined,
    ],
    ['Downloads', downloads],
    ['Network', access.network.length > 0 ? access.network : 'none'],
    [
      'Secrets',
      access.secrets.map(({ name, hosts, exposed }) =>
        exposed ? `${name}, which the skill can read` : `${name}, sent to ${hosts.join(', ')}`,
      ),
    ],
    ['Variables', pairs(access.env)],
    ['May call', access.calls],
    ['HOME', access.home === 'kept' ? 'kept from call to call' : undefined],
    ['Limits', isWhole ? pairs(access.limits).join(' ') : undefined],
  ];
}
