/** The Catalog view: the list of skills, beside either the selected skill or statistics for all skills. */
import { buildPath } from '../api.ts';
import { Badge } from '../components/badge.tsx';
import { SearchField } from '../components/filters.tsx';
import { renderList, Section } from '../components/layout.tsx';
import { Row, SplitView, useKeepFocusedItem } from '../components/split-view.tsx';
import { Empty, Loaded } from '../components/status.tsx';
import { Code, Text } from '../components/text.tsx';
import { formatCount, formatPercent } from '../format.ts';
import { POLL_INTERVAL_MS, useResource } from '../resource.ts';
import { type Route, updateQuery } from '../route.ts';
import type { CatalogProblem, ListedSkill, Listing, Me, SkillStats, Stats } from '../types.ts';
import { Activity, statsPath, total } from './activity.tsx';
import { Skill } from './skill.tsx';

function Rows({ skills, stats, route }: { skills: ListedSkill[]; stats: SkillStats[]; route: Route }) {
  const rows = useKeepFocusedItem(skills, ({ name }) => name);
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
      {rows.map(({ name, description, tier, status }) => (
        <Row
          key={name}
          view="catalog"
          route={route}
          id={name}
          name={<Text of={name} />}
          badges={
            <>
              {status !== 'visible' && <Badge of={status} />} <Badge of={tier} />
            </>
          }
          note={<Text of={description.slice(0, 200)} />}
          aside={summarizeCalls(byName.get(name))}
        />
      ))}
    </ul>
  );
}

const renderProblem = ({ name, paths, message, hint }: CatalogProblem) => (
  <>
    <strong>
      <Text of={name} />
    </strong>{' '}
    <Code of={paths.join(', ')} />
    <p class="muted">
      <Text of={`${message} ${hint}`} />
    </p>
  </>
);

export function Catalog({ me, route }: { me: Me; route: Route }) {
  const { id, query } = route;
  const seesAll = me.role !== 'caller';
  const path = buildPath(['skills'], { all: seesAll ? 'true' : undefined, q: query.q });
  const listing = useResource<Listing>(path, POLL_INTERVAL_MS.slow);
  const stats = useResource<Stats>(seesAll ? statsPath(query.since) : undefined, POLL_INTERVAL_MS.slow);
  const problems = listing.data?.problems ?? [];
  return (
    <SplitView
      title="Catalog"
      view="catalog"
      route={route}
      filters={<SearchField label="Search" value={query.q} onChange={(q) => updateQuery('catalog', { q })} />}
      list={
        <Loaded key={path} from={listing}>
          {({ skills }) => <Rows skills={skills} stats={stats.data?.skills ?? []} route={route} />}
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
          <Section title="Skills that cannot be loaded">{renderList(problems, renderProblem)}</Section>
        </article>
      ) : (
        <Empty title="No skill is open">Open one to see its description and parameters.</Empty>
      )}
    </SplitView>
  );
}
