/** The parts of the host's system that every native sandbox can read. Nothing else of it is mounted. */
import { existsSync, readdirSync } from 'node:fs';
import { tryOrUndefined } from '../../../../errors.ts';

/** `names` is a list with spaces between its entries, or a pattern. `globSync` would add 20 ms to a command. */
function listIn(dirs: string | string[], names: string | RegExp): string[] {
  const listNames = (dir: string) =>
    typeof names === 'string'
      ? names.split(' ')
      : (tryOrUndefined(() => readdirSync(dir)) ?? []).filter((name) => names.test(name));
  return [dirs].flat().flatMap((dir) => listNames(dir).map((name) => `${dir}/${name}`));
}

export const listSystemPaths = (): string[] =>
  [
    // Programs and libraries. `/usr/local` also has `etc`, `share` and `var`, which hold the owner's settings and data.
    ...listIn('', 'bin sbin lib lib32 lib64 libx32'),
    ...listIn('/usr', 'bin sbin lib lib32 lib64 libx32 libexec include share'),
    ...listIn('/usr/local', 'bin sbin lib lib64 libexec include share/fonts'),
    // Files that packages install outside `/usr`, and that their programs cannot start without.
    ...listIn('/etc', 'alternatives ld.so.cache os-release mime.types protocols services debian_version terminfo'),
    ...listIn('/etc', 'fonts papersize libreoffice ghostscript matplotlibrc texmf groff ocamlfind.conf xml sgml'),
    ...listIn('/etc', /^ImageMagick-\d$/),
    ...listIn(listIn('/etc', /^java-.*-openjdk$/), /^(security|jvm-.*\.cfg|(logging|psfontj2d)\.properties)$/),
    // The other files beside these hold API keys, passwords or the owner's settings.
    ...listIn('/etc/chromium.d', 'default-flags dev-shm'),
    ...listIn('/etc/maven', 'm2.conf logging'),
    ...listIn('/etc/R', 'Renviron ldpaths Makeconf repositories'),
    ...listIn(listIn('/etc/php', /^[^.]/), 'mods-available cli/conf.d'),
    ...listIn('/var', 'cache/fontconfig lib/ghostscript lib/libreoffice lib/texmf'),
    // Numerical libraries read the processor's features here.
    '/sys/devices/system/cpu',
  ].filter(existsSync);

export const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
