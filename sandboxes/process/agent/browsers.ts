/**
 * Lets Playwright and Puppeteer start the sandbox's Chromium. Each expects a browser that it has downloaded itself, in a
 * setup step whose result no call keeps.
 */
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { PACKAGES_DIR, PYTHON_PACKAGES_DIR } from '../../../src/backends/process/layout.ts';
import { parseJson } from '../../../src/json.ts';
import { HOME_DIR, TMP_DIR } from '../../../src/sandbox-paths.ts';

const BROWSERS_DIR = `${TMP_DIR}/.browsers`;
const LAUNCHER = `${BROWSERS_DIR}/chromium`;
const PUPPETEER = `${PACKAGES_DIR}/node_modules/puppeteer-core`;
const PLAYWRIGHT_LISTS = [
  `${PYTHON_PACKAGES_DIR}/playwright/driver/package/browsers.json`,
  `${PACKAGES_DIR}/node_modules/playwright-core/browsers.json`,
];
/** The path of the program in a download differs between Playwright's versions and between processors. */
const PROGRAM_PATHS = ['linux', 'linux64', 'linux-arm64'].flatMap((platform) => [
  `chrome-${platform}/chrome`,
  `chrome-${platform}/headless_shell`,
  `chrome-headless-shell-${platform}/chrome-headless-shell`,
]);

function linkPlaywrightDownloads(list: string): void {
  for (const { name, revision } of parseJson(fs.readFileSync(list, 'utf8')).browsers) {
    const dir = `${BROWSERS_DIR}/${name.replaceAll('-', '_')}-${Number(revision)}`;
    if (!/^(chromium(-headless-shell)?|ffmpeg)$/.test(name) || fs.existsSync(dir)) continue;
    // With these markers, `playwright install chromium` has nothing to download. It includes ffmpeg, for videos.
    fs.mkdirSync(dir);
    for (const marker of ['INSTALLATION_COMPLETE', 'DEPENDENCIES_VALIDATED']) fs.writeFileSync(`${dir}/${marker}`, '');
    if (name === 'ffmpeg') fs.writeFileSync(`${dir}/ffmpeg-linux`, '#!/bin/sh\nexec ffmpeg "$@"\n', { mode: 0o755 });
    for (const path of name === 'ffmpeg' ? [] : PROGRAM_PATHS) {
      fs.mkdirSync(dirname(`${dir}/${path}`), { recursive: true });
      fs.symlinkSync(LAUNCHER, `${dir}/${path}`);
    }
  }
}

/** Returns the variables that lead to the browser, if the call's packages need one and the sandbox has one. */
export function offerChromium(): Record<string, string> {
  // An image or a persistent HOME may have Playwright's own browsers.
  const hasOwn = process.env.PLAYWRIGHT_BROWSERS_PATH || fs.existsSync(`${HOME_DIR}/.cache/ms-playwright`);
  const lists = hasOwn ? [] : PLAYWRIGHT_LISTS.filter(fs.existsSync);
  if (lists.length === 0 && !fs.existsSync(PUPPETEER)) return {};
  const isOnPath = (name: string) => process.env.PATH?.split(':').some((dir) => fs.existsSync(`${dir}/${name}`));
  const program = ['chromium', 'chromium-browser', 'google-chrome'].find(isOnPath);
  if (!program) return {};
  fs.mkdirSync(BROWSERS_DIR);
  // Chromium's own sandbox needs namespaces, which nothing in ours can create.
  fs.writeFileSync(LAUNCHER, `#!/bin/sh\nexec ${program} --no-sandbox "$@"\n`, { mode: 0o755 });
  lists.forEach(linkPlaywrightDownloads);
  return { PUPPETEER_EXECUTABLE_PATH: LAUNCHER, ...(lists.length > 0 && { PLAYWRIGHT_BROWSERS_PATH: BROWSERS_DIR }) };
}
