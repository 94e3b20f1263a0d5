/** The History view: a filtered, paginated list of calls, newest first. */
import { buildPath } from '../api.ts';
import { Badge } from '../components/badge.tsx';
import { SearchField, Select } from '../components/filters.tsx';
import { Time } from '../components/layout.tsx';
import { focusPane, Row, SplitView, useKeepFocusedItem } from '../components/split-view.tsx';
import { Empty, Loaded } from '../components/status.tsx';
import { Text } from '../components/text.tsx';
import { formatCount, formatDuration } from '../format.ts';
import { useResource } from '../resource.ts';
import { linkTo, type Route, updateQuery } from '../route.ts';
import type { ExecutionState, ExecutionSummary, Me } from '../types.ts';
import { CallDetail } from './call.tsx';
import { Outcome } from './outcome.tsx';

const PAGE_SIZE = 50;
const STATES: Record<ExecutionState | '', string> = {
  '': 'Any state',
  pending: 'Pending',
  running: 'Running',
  succeeded: 'Succeeded',
  failed: 'Failed',
  canceled: 'Canceled',
};

function Page({ executions, route: { id, query } }: { executions: ExecutionSummary[]; route: Route }) {
  const rows = useKeepFocusedItem(executions.slice(0, PAGE_SIZE), ({ executionId }) => executionId);
  const older = executions.length > PAGE_SIZE && executions[PAGE_SIZE - 1]?.executionId;
  function goToPage(before?: string) {
    updateQuery('history', { before });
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
        {rows.map((execution) => (
          <Row
            key={execution.executionId}
            id={execution.executionId}
            href={linkTo('history', execution.executionId, query)}
            isOpen={execution.executionId === id}
            name={<Text of={execution.skill ?? execution.target} />}
            badges={
              <>
                {execution.denials > 0 && <Badge of={formatCount(execution.denials, 'denial')} tone="warn" />}{' '}
                <Outcome {...execution} />
              </>
            }
            note={
              <>
                <Time of={execution.createdAt} /> · <Text of={execution.caller} />
                {execution.purpose !== 'call' && ` · ${execution.purpose}`}
                {execution.code &&
                  !['APPROVAL_REQUIRED', 'CANCELED'].includes(execution.code) &&
                  ` · ${execution.code}`}
              </>
            }
            aside={formatDuration(execution.durationMs)}
          />
        ))}
      </ul>
      <nav class="more" aria-label="Pages">
        {query.before && (
          <button type="button" onClick={() => goToPage()}>
            Newest
          </button>
        )}
        {older && (
          <button type="button" onClick={() => goToPage(older)}>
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
  // One extra row is fetched to find out whether there is an older page.
  const path = buildPath(['executions'], { skill, state, taskId, caller, before, limit: String(PAGE_SIZE + 1) });
  const page = useResource<{ executions: ExecutionSummary[] }>(path);
  const filter = (key: string) => ({
    value: query[key],
    onChange: (value: string) => updateQuery('history', { [key]: value, before: undefined }),
  });
  return (
    <SplitView
      title={me.role === 'admin' ? 'History' : 'Your history'}
      id={id}
      back={linkTo('history', undefined, query)}
      filters={
        <>
          <SearchField label="Skill" {...filter('skill')} />
          <Select label="State" options={STATES} {...filter('state')} />
          {me.role === 'admin' && <SearchField label="Caller" {...filter('caller')} />}
          <SearchField label="Task" {...filter('taskId')} />
        </>
      }
      list={
        <Loaded key={path} from={page}>
          {({ executions }) => <Page executions={executions} route={route} />}
        </Loaded>
      }
    >
      {id ? (
        <CallDetail id={id} me={me} query={query} />
      ) : (
        <Empty title="No call is open">Open one to see its timeline, denials, input and result.</Empty>
      )}
    </SplitView>
  );
}
