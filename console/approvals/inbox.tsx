/** The Approvals view. Only the URL selects a request, so a refresh or a decision never opens a different one. */
import { useState } from 'preact/hooks';
import { buildPath } from '../api.ts';
import { Badge } from '../components/badge.tsx';
import { Select } from '../components/filters.tsx';
import { Button, Time } from '../components/layout.tsx';
import { focusPane, Row, SplitView } from '../components/split-view.tsx';
import { Empty, Loaded } from '../components/status.tsx';
import { Text } from '../components/text.tsx';
import { type Resource, useResource } from '../resource.ts';
import { type Route, updateQuery } from '../route.ts';
import type { Approval, Me } from '../types.ts';
import { Decision } from './decision.tsx';
import { ApprovalRequestView } from './request.tsx';

type Approvals = Resource<{ approvals: Approval[] }>;

/** The server's default page size. */
const MAX_LISTED = 100;

/** Rows keep their position until the user clears the list, so that a click cannot land on the wrong request. */
function Rows({ approvals, route }: { approvals: Approval[]; route: Route }) {
  const [seen, setSeen] = useState(new Map<string, Approval>());
  for (const approval of route.query.state === 'all' ? approvals : approvals.toReversed())
    seen.set(approval.id, approval);
  const listed = new Set(approvals.map(({ id }) => id));
  const isTruncated = approvals.length >= MAX_LISTED;
  if (seen.size === 0) return <Empty title="Nothing is waiting">Calls that need approval will appear here.</Empty>;

  function clear() {
    setSeen(new Map());
    focusPane('list');
  }
  function stateBadge({ id, state, answers }: Approval) {
    if (!listed.has(id)) return !isTruncated && <Badge of="closed" />;
    const isHalfApproved = state === 'pending' && answers.length > 0;
    return isHalfApproved ? <Badge of="needs a second approval" tone="warning" /> : <Badge of={state} />;
  }
  return (
    <>
      <ul>
        {Array.from(seen.values(), (approval) => (
          <Row
            key={approval.id}
            view="approvals"
            route={route}
            id={approval.id}
            name={<Text of={approval.skill} />}
            badges={stateBadge(approval)}
            note={
              <>
                <span class={`tier ${approval.access.tier}`}>{approval.access.tier}</span> ·{' '}
                <Text of={approval.caller} />
                {approval.host && <Text of={` · ${approval.host.name}`} />}
              </>
            }
            aside={<Time of={approval.createdAt} />}
          />
        ))}
      </ul>
      {seen.size > listed.size && (
        <p class="pager">
          <Button label="Clear closed requests" onClick={clear} />
        </p>
      )}
      {isTruncated && <p class="pager muted">The server lists only the newest {MAX_LISTED}.</p>}
    </>
  );
}

function ApprovalDetail({ id, me }: { id: string; me: Me }) {
  return (
    <Loaded from={useResource<Approval>(buildPath(['approvals', id]))}>
      {(approval) => (
        <>
          <ApprovalRequestView approval={approval} me={me} />
          <Decision approval={approval} me={me} />
        </>
      )}
    </Loaded>
  );
}

export function Inbox({ me, route, pending }: { me: Me; route: Route; pending: Approvals }) {
  const { id, query } = route;
  const isAll = query.state === 'all';
  const all: Approvals = useResource(isAll ? 'approvals?state=all' : undefined);
  return (
    <SplitView
      title="Approvals"
      view="approvals"
      route={route}
      filters={
        <Select
          label="Show"
          value={isAll ? 'all' : ''}
          options={{ '': 'Waiting', all: 'All' }}
          onChange={(state) => updateQuery('approvals', { state })}
        />
      }
      list={
        <Loaded key={isAll} from={isAll ? all : pending}>
          {({ approvals }) => <Rows approvals={approvals} route={route} />}
        </Loaded>
      }
    >
      {id ? (
        <ApprovalDetail id={id} me={me} />
      ) : (
        <Empty title="No request is open">Open one to see what would run, with what input and access.</Empty>
      )}
    </SplitView>
  );
}
