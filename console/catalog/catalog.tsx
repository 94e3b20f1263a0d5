/** The Catalog view: the list of skills, beside either the selected skill or statistics for all skills. */
import { useState } from 'preact/hooks';
import { buildPath } from '../api.ts';
import { Badge } from '../components/badge.tsx';
import { SearchField } from '../components/filters.tsx';
import { Button, renderList, Section } from '../components/layout.tsx';
import { Row, SplitView, useKeepFocusedItem } from '../components/split-view.tsx';
import { Empty, Loaded } from '../components/status.tsx';
import { Code, Text } from '../components/text.tsx';
import { formatCount, formatPercent } from '../format.ts';
import { POLL_INTERVAL_MS, useResource } from '../resource.ts';
import { type Route, updateQuery } from '../route.ts';
import type { CatalogProblem, ListedSkill, Listing, Me, SkillStats, Skipped, Stats } from '../types.ts';
import { Activity, statsPath, total } from './activity.tsx';
import { renderProblem, Skill } from './skill.tsx';

type Item = { name: string; skill?: ListedSkill; problem?: CatalogProblem };

/** Broken skills come first. A name has one row, even if several folders claim it. */
function toItems({ skills, problems }: Listing): Item[] {
  const items = new Map<string, Item>(problems.map((problem) => [problem.name, { name: problem.name, problem }]));
  for (const skill of skills) items.set(skill.name, { name: skill.name, skill });
  return [...items.values()];
}

const renderBadges = ({ status, canary, tier }: ListedSkill) => (
  <>
    {status !== 'visible' && <Badge of={status} />} {canary && <Badge of="canary" />} <Badge of={tier} />
  </>
);

function Rows({ listing, stats, route }: { listing: Listing; stats: SkillStats[]; route: Route }) {
  const rows = useKeepFocusedItem(toItems(listing), ({ name }) => name);
  // A version belongs to one skill, so the links to the others drop it.
  const rowRoute = { ...route, query: { ...route.query, version: undefined } };
  const byName = Map.groupBy(stats, ({ skill }) => skill);
  function summarizeCalls(versions: SkillStats[] | undefined) {
    if (!versions) return null;
    const [succeeded, failed] = [total(versions, 'succeeded'), total(versions, 'failed')];
    return `${formatCount(total(versions, 'calls'), 'call')} · ${formatPercent(succeeded, succeeded + failed)} ok`;
  }
  if (rows.length === 0 && route.query.q) return <Empty title="No matching skills">Try other words.</Empty>;
  if (rows.length === 0) return <Empty title="No skills">The catalog has no skill that this token may see.</Empty>;
  return (
    <ul>
      {rows.map(({ name, skill, problem }) => (
        <Row
          key={name}
          view="catalog"
          route={rowRoute}
          id={name}
          name={<Text of={name} />}
          badges={skill ? renderBadges(skill) : <Badge of="broken" tone="error" />}
          note={<Text of={(skill?.description ?? problem?.message ?? '').slice(0, 200)} />}
          aside={summarizeCalls(byName.get(name))}
        />
      ))}
    </ul>
  );
}

export function Catalog({ me, route }: { me: Me; route: Route }) {
  const { id, query } = route;
  const seesAll = me.role !== 'caller';
  const filter = { all: seesAll ? 'true' : undefined, q: query.q };
  const path = buildPath(['skills'], filter);
  const [expandedPath, setExpandedPath] = useState<string>();
  const first = useResource<Listing>(path, POLL_INTERVAL_MS.slow);
  const wholePath = expandedPath === path ? buildPath(['skills'], { ...filter, limit: '100000' }) : undefined;
  const whole = useResource<Listing>(wholePath, POLL_INTERVAL_MS.slow);
  // The first matches stay while the rest load, so that the list keeps its scroll position.
  const listing = whole.data || whole.failure ? whole : first;
  const stats = useResource<Stats>(seesAll ? statsPath(query.since) : undefined, POLL_INTERVAL_MS.slow);
  // Loaded once, because finding these means searching folders such as node_modules.
  const skipped = useResource<Skipped>(seesAll && !id ? buildPath(['skipped-skills']) : undefined, 0);
  return (
    <SplitView
      title="Catalog"
      view="catalog"
      route={route}
      filters={<SearchField label="Search" value={query.q} onChange={(q) => updateQuery('catalog', { q })} />}
      list={
        <Loaded key={path} from={listing}>
          {(data) => (
            <>
              <Rows listing={data} stats={stats.data?.skills ?? []} route={route} />
              {data.hasMore && (
                <Empty title={`These are the best ${data.skills.length} matches.`}>
                  <Button label={wholePath ? 'Loading…' : 'Show all matches'} onClick={() => setExpandedPath(path)} />
                </Empty>
              )}
            </>
          )}
        </Loaded>
      }
    >
      {id ? (
        <Skill name={id} me={me} query={query} />
      ) : seesAll ? (
        <article>
          <header>
            <h2>All skills</h2>
          </header>
          <Activity stats={stats} since={query.since} />
          <Section title="Skills that cannot be loaded">
            {renderList(listing.data?.problems ?? [], renderProblem)}
          </Section>
          <Section title="Skills that are not listed">
            {renderList(skipped.data?.skipped ?? [], ({ path, reason }) => (
              <>
                <Code of={path} />: <Text of={reason} />
              </>
            ))}
          </Section>
        </article>
      ) : (
        <Empty title="No skill is open">Open one to see its description and parameters.</Empty>
      )}
    </SplitView>
  );
}
