/** One call's record. */
import { pathOf, type Query } from '../api.ts';
import { duration, size } from '../format.ts';
import { Badge } from '../parts/badge.tsx';
import { codeLines, Facts, lines, Section, Table, Time } from '../parts/facts.tsx';
import { Failed, Loaded } from '../parts/loaded.tsx';
import { focusPane } from '../parts/split.tsx';
import { Code, Json, Text } from '../parts/text.tsx';
import { useChange, useResource } from '../resource.ts';
import { linkTo } from '../route.ts';
import type { Denial, ExecutionRecord, ExecutionSummary, Me } from '../types.ts';
import { isOpen, Outcome } from './outcome.tsx';
import { ErrorNotice, Result } from './result.tsx';
import { Timeline } from './timeline.tsx';

interface Props {
  id: string;
  me: Me;
  /** The list's filters, which a link to another call keeps. */
  query: Query;
}

const MOST_NESTED = 200;

function Cancel({ id }: { id: string }) {
  const { send, isBusy, failure } = useChange();
  function cancel() {
    focusPane('detail');
    send(pathOf(['executions', id]), { method: 'DELETE' });
  }
  return (
    <>
      <button type="button" class="danger" aria-disabled={isBusy} onClick={cancel}>
        Cancel the call
      </button>
      {failure && <Failed failure={failure} />}
    </>
  );
}

function Nested({ id, query }: Omit<Props, 'me'>) {
  const path = pathOf(['executions'], { parentId: id, limit: String(MOST_NESTED) });
  const row = (one: ExecutionSummary) => [
    <a href={linkTo('history', one.executionId, query)}>
      <Text of={one.skill ?? one.target} />
    </a>,
    <Outcome {...one} />,
    one.purpose,
    duration(one.durationMs),
  ];
  return (
    <Section title="Nested calls">
      <Loaded from={useResource<{ executions: ExecutionSummary[] }>(path)}>
        {({ executions }) => (
          <Table heading={['Skill', 'State', 'Purpose', 'Took']} rows={executions.toReversed().map(row)} />
        )}
      </Loaded>
    </Section>
  );
}

function About({ record, query }: { record: ExecutionRecord; query: Query }) {
  const { executionId, target, skill, version, digest, taskId, parentId, canceledBy, envelope } = record;
  const { backend, usage, attempts = 0, exitCode, replayOf } = envelope?.meta ?? {};
  const link = (href: string, text: string) => (
    <a href={href}>
      <Code of={text} />
    </a>
  );
  const used = usage && `${duration(usage.cpuMs)} of CPU, ${size(usage.peakMemoryBytes)} at the peak`;
  return (
    <Facts
      of={[
        ['Skill', skill && link(linkTo('catalog', skill), version ? `${skill} ${version}` : skill)],
        ['Called as', target !== skill && <Code of={target} />],
        ['Ran in', backend && `${backend}: ${used}`],
        ['Attempts', attempts > 1 && attempts],
        ['Exit code', typeof exitCode === 'number' && String(exitCode)],
        ['Canceled by', canceledBy && <Text of={canceledBy} />],
        ['Task', taskId && link(linkTo('history', undefined, { taskId }), taskId)],
        ['Parent', parentId && link(linkTo('history', parentId, query), parentId)],
        ['Replay of', replayOf && link(linkTo('history', replayOf, query), replayOf)],
        ['Digest', digest && <Code of={digest} />],
        ['Execution', <Code of={executionId} />],
      ]}
    />
  );
}

function Record({ record, me, query }: Omit<Props, 'id'> & { record: ExecutionRecord }) {
  const { executionId, skill, target, caller, createdAt, durationMs, input, args, command, files } = record;
  const { events, envelope } = record;
  const denials = envelope?.meta.denials ?? events.filter((event) => event.type === 'denial');
  const denial = ({ kind, target, reason }: Denial) => (
    <>
      <Badge of={kind} tone="bad" /> <Code of={target} />
      <p class="quiet">
        <Text of={reason} />
      </p>
    </>
  );
  return (
    <article>
      <header>
        <h2>
          <Text of={skill ?? target} />
        </h2>
        <Outcome {...record} />
        {isOpen(record) && <Cancel id={executionId} />}
        <p class="quiet">
          Called by <Text of={caller} /> at <Time of={createdAt} />
          {durationMs !== null && ` · took ${duration(durationMs)}`}
        </p>
      </header>
      {envelope?.error && <ErrorNotice error={envelope.error} me={me} />}
      <About record={record} query={query} />
      {denials.length > 0 && <Section title="Denials">{lines(denials, denial)}</Section>}
      <Section title="Timeline">
        <Timeline record={record} />
      </Section>
      {me.role === 'admin' && events.some((event) => 'childId' in event) && <Nested id={executionId} query={query} />}
      <Section title="Input">
        <Facts
          of={[
            ['Command', command !== null && <Code of={command} />],
            ['Arguments', codeLines(args.map((arg) => JSON.stringify(arg)))],
            ['Files', codeLines(files)],
          ]}
        />
        <Json of={input} />
      </Section>
      {envelope && <Result envelope={envelope} />}
    </article>
  );
}

export function Call({ id, ...rest }: Props) {
  const record = useResource<ExecutionRecord>(pathOf(['executions', id, 'record']));
  return <Loaded from={record}>{(data) => <Record record={data} {...rest} />}</Loaded>;
}
