/** The skills. While none is open, the pane beside them has the figures of all. */
import { pathOf } from '../api.ts';
import { count, percent } from '../format.ts';
import { Badge } from '../parts/badge.tsx';
import { lines, Section } from '../parts/facts.tsx';
import { Field } from '../parts/filters.tsx';
import { Empty, Loaded } from '../parts/loaded.tsx';
import { Row, Split, useWithFocused } from '../parts/split.tsx';
import { Code, Text } from '../parts/text.tsx';
import { EVERY, useResource } from '../resource.ts';
import { amend, linkTo, type Route } from '../route.ts';
import type { ListedSkill, Listing, Me, Problem, SkillStats, Stats } from '../types.ts';
import { Activity, statsPath, total } from './activity.tsx';
import { Skill } from './skill.tsx';

function Rows({ skills, stats, route: { id, query } }: { skills: ListedSkill[]; stats: SkillStats[]; route: Route }) {
  const rows = useWithFocused(skills, ({ name }) => name);
  const byName = Map.groupBy(stats, ({ skill }) => skill);
  function figures(versions: SkillStats[] | undefined) {
    if (!versions) return null;
    const [succeeded, failed] = [total(versions, 'succeeded'), total(versions, 'failed')];
    return `${count(total(versions, 'calls'), 'call')} · ${percent(succeeded, succeeded + failed)} ok`;
  }
  if (rows.length === 0)
    return query.q ? (
      <Empty title="No skill fits">Try other words.</Empty>
    ) : (
      <Empty title="No skills">The catalog has none that this token may see.</Empty>
    );
  return (
    <ul>
      {rows.map(({ name, description, tier, status }) => (
        <Row
          key={name}
          id={name}
          href={linkTo('catalog', name, query)}
          isOpen={name === id}
          name={<Text of={name} />}
          badges={
            <>
              {status !== 'visible' && <Badge of={status} />} <Badge of={tier} />
            </>
          }
          note={<Text of={description.slice(0, 200)} />}
          aside={figures(byName.get(name))}
        />
      ))}
    </ul>
  );
}

const problem = ({ name, paths, message, hint }: Problem) => (
  <>
    <strong>
      <Text of={name} />
    </strong>{' '}
    <Code of={paths.join(', ')} />
    <p class="quiet">
      <Text of={`${message} ${hint}`} />
    </p>
  </>
);

export function Catalog({ me, route }: { me: Me; route: Route }) {
  const { id, query } = route;
  const seesAll = me.role !== 'caller';
  const path = pathOf(['skills'], { all: seesAll ? 'true' : undefined, q: query.q });
  const listing = useResource<Listing>(path, EVERY.while);
  const stats = useResource<Stats>(seesAll ? statsPath(query.since) : undefined, EVERY.while);
  const problems = listing.data?.problems ?? [];
  return (
    <Split
      title="Catalog"
      id={id}
      back={linkTo('catalog', undefined, query)}
      filters={<Field label="Search" value={query.q} onChange={(q) => amend('catalog', { q })} />}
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
          {problems.length > 0 && <Section title="Skills that cannot be loaded">{lines(problems, problem)}</Section>}
        </article>
      ) : (
        <Empty title="No skill is open">Open one to see what it is for and what it takes.</Empty>
      )}
    </Split>
  );
}
