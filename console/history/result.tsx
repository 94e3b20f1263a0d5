/** Shows a call's error and result. */
import { Facts, renderList, Section } from '../components/layout.tsx';
import { Notice } from '../components/status.tsx';
import { Block, Code, Json, Text } from '../components/text.tsx';
import { formatSize } from '../format.ts';
import { linkTo } from '../route.ts';
import type { Envelope, Me } from '../types.ts';

export function ErrorNotice({ error, me }: { error: NonNullable<Envelope['error']>; me: Me }) {
  const { code, message, hint, details } = error;
  const approvalId = code.startsWith('APPROVAL_') && me.role !== 'caller' && details.approvalId;
  return (
    <Notice tone={code === 'APPROVAL_REQUIRED' || code === 'CANCELED' ? 'warning' : 'error'}>
      <strong>{code}</strong>
      <Text of={message} />
      <span class="muted">
        <Text of={hint} />
      </span>
      {typeof approvalId === 'string' && <a href={linkTo('approvals', approvalId)}>Open the request</a>}
    </Notice>
  );
}

export function Result({ envelope: { data, error, meta } }: { envelope: Envelope }) {
  const { logs, files, warnings, reference } = meta;
  const file = ({ path, bytes }: (typeof files)[number]) => (
    <>
      <Code of={path} /> <span class="muted">{formatSize(bytes)}</span>
    </>
  );
  const hasDetails = error && Object.keys(error.details).length > 0;
  return (
    <Section title="Result">
      {error && data === null ? <p class="muted">No data.</p> : <Json of={data} />}
      <Facts
        of={[
          ['Preview of', reference && <Code of={reference} />],
          ['Error details', hasDetails && <Json of={error.details} />],
          ['Files', renderList(files, file)],
          ['Warnings', renderList(warnings, (warning) => <Text of={warning} />)],
          ['Stdout', logs.stdout && <Block of={logs.stdout} />],
          ['Stderr', logs.stderr && <Block of={logs.stderr} />],
        ]}
      />
    </Section>
  );
}
