/** Shows an approval request in full. The skill's description is omitted, because it could mislead the approver. */
import { Badge } from '../components/badge.tsx';
import { Facts, renderCodeList, renderList, Section, Time } from '../components/layout.tsx';
import { Notice } from '../components/status.tsx';
import { Code, Json, Text } from '../components/text.tsx';
import { formatCount } from '../format.ts';
import { linkTo } from '../route.ts';
import type { Approval, ApprovalKind, Me } from '../types.ts';

const GRANTS: Record<Exclude<ApprovalKind, 'dangerous'>, string> = {
  call: 'this call, once',
  network: 'access to the requested hosts, in all later calls of this version',
  host: 'any request to the host above, in one repeat of this call or, with Always, in all later calls of this version',
  install: 'the listed downloads, in all later calls of this version',
  files: 'changes to protected paths',
};

const SizeAndHash = ({ bytes, sha256 }: { bytes: number; sha256: string }) => (
  <span class="muted">
    {formatCount(bytes, 'byte')}, sha256 <Code of={sha256} />
  </span>
);

function Access({ access, downloads, packages, workspace, dryRun }: Approval) {
  const { network, declaredHosts, secrets, env, calls, home, limits } = access;
  const pairs = (map: Record<string, string>) => Object.entries(map).map(([key, value]) => `${key}=${value}`);
  const secret = ({ name, hosts, exposed }: (typeof secrets)[number]) => (
    <>
      <Code of={name} /> {exposed ? <Badge of="the skill can read it" tone="error" /> : 'sent to '}
      {!exposed && <Code of={hosts.join(', ')} />}
    </>
  );
  const download = ({ name, source, isGuessed }: NonNullable<typeof packages>[number]) => (
    <>
      <Code of={name} /> <Text of={source} /> {isGuessed && <Badge of="the name is a guess" tone="error" />}
    </>
  );
  return (
    <Facts
      of={[
        [
          'Workspace',
          workspace && (
            <>
              <Code of={workspace.dir} />, which it can {workspace.access === 'read' ? 'only read' : 'read and change'}
            </>
          ),
        ],
        ['Starts in', workspace && workspace.cwd !== workspace.dir && <Code of={workspace.cwd} />],
        ['Dry run', dryRun && 'its changes to files are held, but its network requests are sent'],
        ['Network', renderCodeList(network) ?? 'none'],
        ['Other hosts', access.unlisted && 'those that a person approves'],
        ['Requested hosts', renderCodeList(declaredHosts)],
        ['Secrets', renderList(secrets, secret) ?? 'none'],
        ['Downloads', packages ? renderList(packages, download) : renderCodeList(downloads)],
        ['Variables', renderCodeList(pairs(env))],
        ['May call', renderCodeList(calls)],
        ['HOME', home === 'kept' && 'persists between calls'],
        ['Limits', <div class="wrapped muted">{renderCodeList(pairs(limits))}</div>],
      ]}
    />
  );
}

function HostQuestion({ name, method, path, hasSecret, hasWorkspace, allowedEarlier }: NonNullable<Approval['host']>) {
  return (
    <Section title="The skill has asked to reach a host">
      <Facts
        of={[
          ['Host', <Code of={name} />],
          ['First request', <Code of={`${method} ${path}`} />],
          ['Holds a secret', hasSecret ? <Badge of="yes" tone="warning" /> : 'no'],
          ['Has a workspace', hasWorkspace ? <Badge of="yes" tone="warning" /> : 'no'],
          ['Also covers', renderCodeList(allowedEarlier)],
        ]}
      />
    </Section>
  );
}

export function ApprovalRequestView({ approval, me }: { approval: Approval; me: Me }) {
  const { id, state, skill, script, command, digest, caller, via, input, args, stdin, files, access } = approval;
  const { kinds, roles, answers, createdAt, expiresAt, spentBy } = approval;
  const grants = kinds.flatMap((kind) => (kind === 'dangerous' ? [] : GRANTS[kind]));
  const answer = ({ approved, always, by, at, reason }: Approval['answers'][number]) => (
    <>
      <Badge of={approved ? 'approved' : 'denied'} /> {always && 'for all later calls '}by <Text of={by} /> at{' '}
      <Time of={at} />
      {reason && (
        <q>
          <Text of={reason} />
        </q>
      )}
    </>
  );
  const file = (info: Approval['files'][number]) => (
    <>
      <Code of={info.path} /> <SizeAndHash {...info} />
    </>
  );
  return (
    <article>
      <header>
        <h2>
          <Text of={skill} />
        </h2>
        <Badge of={access.tier} /> <Badge of={state} />
        <p class="muted">
          Requested by <Text of={caller} /> at <Time of={createdAt} /> · valid until <Time of={expiresAt} /> ·{' '}
          <a href={linkTo('catalog', skill)}>in the catalog</a>
        </p>
      </header>
      {kinds.includes('dangerous') && (
        <Notice tone="warning">
          <strong>This call needs two people.</strong>
          <span>
            The second approval must come from a second person, with the role <Text of={roles.join(' or ')} />.
          </span>
        </Notice>
      )}
      {approval.host && <HostQuestion {...approval.host} />}
      <Section title="What would run">
        <Facts
          of={[
            ['Approval allows', renderList(grants, (grant) => grant)],
            ['Script', script !== null && <Code of={script} />],
            ['Command', command !== null && <Code of={command} />],
            ['Arguments', renderCodeList(args.map((arg) => JSON.stringify(arg)))],
            ['Stdin', stdin && <SizeAndHash {...stdin} />],
            ['Files', renderList(files, file)],
            ['Called by skill', via && <Code of={`${via.skill} ${via.digest}`} />],
            ['Digest', <Code of={digest} />],
            ['Request', <Code of={id} />],
          ]}
        />
      </Section>
      {/* Access comes before the input, which could be long enough to push it out of sight. */}
      <Section title="Access">
        <Access {...approval} />
      </Section>
      <Section title="Input">{input === undefined ? <p class="muted">None.</p> : <Json of={input} />}</Section>
      {answers.length > 0 && (
        <Section title="Answers">
          {renderList(answers, answer)}
          {spentBy && me.role === 'admin' && <a href={linkTo('history', spentBy)}>The call that used this approval</a>}
        </Section>
      )}
    </article>
  );
}
