/** The calls, newest first, a page at a time. */
import { pathOf } from '../api.ts';
import { count, duration } from '../format.ts';
import { Badge } from '../parts/badge.tsx';
import { Time } from '../parts/facts.tsx';
import { Choice, Field } from '../parts/filters.tsx';
import { Empty, Loaded } from '../parts/loaded.tsx';
import { focusPane, Row, Split, useWithFocused } from '../parts/split.tsx';
import { Text } from '../parts/text.tsx';
import { useResource } from '../resource.ts';
import { amend, linkTo, type Route } from '../route.ts';
import type { ExecutionState, ExecutionSummary, Me } from '../types.ts';
import { Call } from './call.tsx';
import { Outcome } from './outcome.tsx';

const PAGE = 50;
const STATES: Record<ExecutionState | '', string> = {
  '': 'Any state',
  pending: 'Pending',
  running: 'Running',
  succeeded: 'Succeeded',
  failed: 'Failed',
  canceled: 'Canceled',
};

function Page({ executions, route: { id, query } }: { executions: ExecutionSummary[]; route: Route }) {
  const rows = useWithFocused(executions.slice(0, PAGE), ({ executionId }) => executionId);
  const older = executions.length > PAGE && executions[PAGE - 1]?.executionId;
  function turnTo(before?: string) {
    amend('history', { before });
    focusPane('list');
  }
  return (
    <>
      {rows.length === 0 &&
        (Object.values(query).some(Boolean) ? (
          <Empty title="No call fits">Names and ids must match in full.</Empty>
        ) : (
          <Empty title="No calls yet">Each will appear here as it starts.</Empty>
        ))}
      <ul>
        {rows.map((one) => (
          <Row
            key={one.executionId}
            id={one.executionId}
            href={linkTo('history', one.executionId, query)}
            isOpen={one.executionId === id}
            name={<Text of={one.skill ?? one.target} />}
            badges={
              <>
                {one.denials > 0 && <Badge of={count(one.denials, 'denial')} tone="warn" />} <Outcome {...one} />
              </>
            }
            note={
              <>
                <Time of={one.createdAt} /> · <Text of={one.caller} />
                {one.purpose !== 'call' && ` · ${one.purpose}`}
                {one.code && !['APPROVAL_REQUIRED', 'CANCELED'].includes(one.code) && ` · ${one.code}`}
              </>
            }
            aside={duration(one.durationMs)}
          />
        ))}
      </ul>
      <nav class="more" aria-label="Pages">
        {query.before && (
          <button type="button" onClick={() => turnTo()}>
            Newest
          </button>
        )}
        {older && (
          <button type="button" onClick={() => turnTo(older)}>
            Older
          </button>
        )}
      </nav>
    </>
  );
}

export function History({ me, route }: { me: Me; route: Route }) {
  const { id, query } = route;
  const { skill, state, taskId, before } = query;
  const caller = me.role === 'admin' ? query.caller : undefined;
  // One more than is shown, to know whether there is an older page.
  const path = pathOf(['executions'], { skill, state, taskId, caller, before, limit: String(PAGE + 1) });
  const page = useResource<{ executions: ExecutionSummary[] }>(path);
  const filter = (key: string) => ({
    value: query[key],
    onChange: (value: string) => amend('history', { [key]: value, before: undefined }),
  });
  return (
    <Split
      title={me.role === 'admin' ? 'History' : 'Your history'}
      id={id}
      back={linkTo('history', undefined, query)}
      filters={
        <>
          <Field label="Skill" {...filter('skill')} />
          <Choice label="State" options={STATES} {...filter('state')} />
          {me.role === 'admin' && <Field label="Caller" {...filter('caller')} />}
          <Field label="Task" {...filter('taskId')} />
        </>
      }
      list={
        <Loaded key={path} from={page}>
          {({ executions }) => <Page executions={executions} route={route} />}
        </Loaded>
      }
    >
      {id ? (
        <Call id={id} me={me} query={query} />
      ) : (
        <Empty title="No call is open">Open one to see its timeline, denials, input and result.</Empty>
      )}
    </Split>
  );
}
