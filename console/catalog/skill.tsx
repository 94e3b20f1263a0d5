/** Shows key skill, in tabs. The `caller` role gets only the About tab. */
import { buildPath, type Query } from '../api.ts';
import { Badge, toneOf } from '../components/badge.tsx';
import { Facts, renderList, Section } from '../components/layout.tsx';
import { Loaded, Notice } from '../components/status.tsx';
import { Code, Json, Text } from '../components/text.tsx';
import { POLL_INTERVAL_MS, useResource } from '../resource.ts';
import { linkTo } from '../route.ts';
import type { ListedSkill, Me, Stats } from '../types.ts';
import { Activity, statsPath } from './activity.tsx';
import { ReviewReport } from './review.tsx';
import { Versions } from './versions.tsx';

const TABS = { about: 'About', activity: 'Activity', versions: 'Versions', review: 'Review' };
const KINDS: Record<ListedSkill['kind'], string> = {
  folder: 'in a skills folder',
  added: 'added, and stored by its digest',
  host: 'a function that the host program registered',
};

function About({ description, triggers, doNotUseWhen, owner, kind, source, hasEntry, ...schemas }: ListedSkill) {
  const texts = (items: string[]) => renderList(items, (item) => <Text of={item} />);
  return (
    <>
      <Facts
        of={[
          ['Description', description && <Text of={description} />],
          ['Use when', texts(triggers)],
          ['Do not use when', texts(doNotUseWhen)],
          ['Owner', owner && <Text of={owner} />],
          ['Kind', KINDS[kind]],
          ['Entry', !hasEntry && 'none: the skill has only instructions and scripts'],
          ['Source', source && <Code of={source} />],
        ]}
      />
      <Section title="Parameters">{schemas.parameters && <Json of={schemas.parameters} />}</Section>
      <Section title="Returns">{schemas.returns && <Json of={schemas.returns} />}</Section>
    </>
  );
}

export function Skill({ name, me, query }: { name: string; me: Me; query: Query }) {
  const hasTabs = me.role !== 'caller';
  const tab = Object.keys(TABS).find((key) => hasTabs && key === query.tab) ?? 'about';
  const found = useResource<ListedSkill>(buildPath(['skills', name]), POLL_INTERVAL_MS.slow);
  const activityPath = tab === 'activity' ? statsPath(query.since, name) : undefined;
  const stats = useResource<Stats>(activityPath, POLL_INTERVAL_MS.slow);
  const tabLink = (key: string) => linkTo('catalog', name, { ...query, tab: key });
  return (
    <Loaded from={found}>
      {(skill) => (
        <article>
          <header>
            <h2>
              <Text of={skill.name} />
            </h2>
            {skill.version && <Code of={skill.version} />} <Badge of={skill.tier} /> <Badge of={skill.status} />
            {me.role !== 'approver' && (
              <p>
                <a href={linkTo('history', undefined, { skill: skill.name })}>Show this skill's calls</a>
              </p>
            )}
          </header>
          {skill.reason && (
            <Notice tone={toneOf(skill.status)}>
              <Text of={`This skill is ${skill.status}: ${skill.reason}`} />
            </Notice>
          )}
          {hasTabs && (
            <nav class="tabs" aria-label="Skill details">
              {Object.entries(TABS).map(([key, title]) => (
                <a key={key} href={tabLink(key)} aria-current={key === tab || undefined}>
                  {title}
                </a>
              ))}
            </nav>
          )}
          {tab === 'about' && <About {...skill} />}
          {tab === 'activity' && <Activity stats={stats} since={query.since} />}
          {tab === 'versions' && <Versions name={name} />}
          {tab === 'review' && <ReviewReport name={name} />}
        </article>
      )}
    </Loaded>
  );
}
