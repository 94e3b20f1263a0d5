/** `npm run bench -- [PART]...`. Exits with 1 unless every target was measured and met. */
import { availableParallelism, cpus, loadavg } from 'node:os';
import { catalog } from './catalog.js';
import { cold } from './cold.js';
import { computing } from './computing.js';
import { container, native } from './container.js';
import { crowd } from './crowd.js';
import { dependency } from './dependency.js';
import { fetching } from './fetching.js';
import { fleet, queueing } from './fleet.js';
import { fleetFlood, flood } from './flood.js';
import { history } from './history.js';
import { largeSkill, stalls } from './large-skill.js';
import { launchers } from './launchers/results.js';
import { launcherStart } from './launchers/start.js';
import { manySkills } from './many-skills.js';
import { installPeers } from './peers.js';
import { publicSkills } from './public/main.js';
import { printReport } from './report.js';
import { detection } from './review/detection.js';
import { drafts } from './review/drafts.js';
import { publicReviews } from './review/public.js';
import { review } from './review.js';
import { saving } from './saving.js';
import { soak } from './soak.js';
import { throughput } from './throughput.js';
import { waiting } from './waiting.js';
import { warm } from './warm.js';
import { workspace } from './workspace.js';

const PARTS = new Map(
  Object.entries({
    warm,
    throughput,
    fetching,
    dependency,
    computing,
    waiting,
    'many-skills': manySkills,
    cold,
    soak,
    container,
    native,
    workspace,
    saving,
    'large-skill': largeSkill,
    stalls,
    'launcher-start': launcherStart,
    review,
    detection,
    catalog,
    history,
    crowd,
    flood,
    queueing,
    fleet,
    'fleet-flood': fleetFlood,
    public: publicSkills,
    'public-reviews': publicReviews,
    'public-drafts': drafts,
    launchers,
  }),
);
/** These parts run other people's code, so they run only when they are named. */
const NOT_BY_DEFAULT = /^(public|launchers$)/;

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !PARTS.has(name));
if (unknown !== undefined) {
  console.error(`There is no part "${unknown}". The parts are ${[...PARTS.keys()].join(', ')}.`);
  process.exit(2);
}
const chosen = [...PARTS].filter(([name]) => (asked.length === 0 ? !NOT_BY_DEFAULT.test(name) : asked.includes(name)));
if (chosen.some(([name]) => ['warm', 'fetching', 'many-skills', 'cold', 'native'].includes(name))) installPeers();

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${process.platform} ${process.arch}`;
console.log(`Node ${process.versions.node} on ${machine}, at a load of ${loadavg()[0]?.toFixed(1)}`);
for (const [, measure] of chosen) {
  const report = await measure();
  printReport(report);
  if (report.targets.some(({ verdict }) => verdict !== 'met')) process.exitCode = 1;
}
