/** Reads pip's settings from its files and variables. The host may have no pip, and asking it would slow each call. */
import { existsSync } from 'node:fs';
import { devNull, homedir } from 'node:os';
import { join } from 'node:path';
import { configUnreadableError, listConfigDirs, readConfigFile, runHostProgram } from './host-config.ts';
import { type IndexOptions, splitWords } from './registry.ts';

const TRUTHY = /^(y|yes|t|true|on|1)$/i;
const MACOS_DIR = 'Library/Application Support';

/** In pip's order: a later file overrides an earlier one. */
async function listFiles(): Promise<string[]> {
  const named = process.env.PIP_CONFIG_FILE;
  if (named === devNull) return [];
  const { system, user } = listConfigDirs();
  const inDirs = (dirs: string[]) => dirs.map((dir) => join(dir, 'pip/pip.conf'));
  const ofUser = [join(homedir(), '.pip/pip.conf'), ...inDirs([user, join(homedir(), MACOS_DIR)])];
  const prefix = await runHostProgram('python3', ['-I', '-c', 'import sys; print(sys.prefix)']).catch(() => undefined);
  return [
    ...inDirs([...system, `/${MACOS_DIR}`]),
    '/etc/pip.conf',
    ...(named && existsSync(named) ? [] : ofUser),
    ...(prefix ? [join(prefix.trim(), 'pip.conf')] : []),
    ...(named ? [named] : []),
  ];
}

/** Adds each setting as `section.name`. A line that is indented further than a name continues its value. */
function parseConfig(text: string, path: string, settings: Map<string, string>): void {
  let section: string | undefined;
  let last: { key: string; indent: number } | undefined;
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const [content, indent] = [line.trim(), line.search(/\S/)];
    if (!content || /^[#;]/.test(content)) continue;
    const [, name, value = ''] = /^([^=:]+)[=:](.*)/.exec(content) ?? [];
    if (last && indent > last.indent) settings.set(last.key, `${settings.get(last.key)} ${content}`);
    else if (/^\[.+\]/.test(content)) [section, last] = [content.slice(1, content.lastIndexOf(']')), undefined];
    else if (section && name) {
      last = { key: `${section}.${name.trim().toLowerCase().replaceAll('_', '-').replace(/^--/, '')}`, indent };
      settings.set(last.key, value);
    } else throw configUnreadableError('pip', `line ${index + 1} of ${path} is not a setting of a section`);
  }
}

export async function readPipSettings(): Promise<IndexOptions & { cert?: string; proxy?: string }> {
  const settings = new Map<string, string>();
  for (const path of await listFiles()) parseConfig(await readConfigFile('pip', path), path, settings);
  const get = (name: string) =>
    [process.env[`PIP_${name.toUpperCase().replaceAll('-', '_')}`]]
      .concat(settings.get(`install.${name}`), settings.get(`global.${name}`))
      .map((value) => value?.trim())
      .find(Boolean);
  const [main, extra] = [get('index-url'), splitWords(get('extra-index-url'))];
  // Such a value would otherwise pass for a local directory, or for another URL.
  if ([main ?? '', ...extra].some((url) => /^['"]|^https?:\S*\s/.test(url)))
    throw configUnreadableError('pip', "an index's URL is in quotes, or has a comment or other text after it");
  return {
    main,
    extra,
    findLinks: splitWords(get('find-links')),
    noIndex: TRUTHY.test(get('no-index') ?? ''),
    cert: get('cert'),
    proxy: get('proxy'),
  };
}
