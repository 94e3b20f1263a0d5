/** Says how to install a package on this Linux distribution. */
import { readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { tryOrUndefined } from '../errors.ts';

/** By `ID` or `ID_LIKE` in os-release(5). */
const INSTALL_COMMANDS = new Map([
  ['debian', 'apt install'],
  ['fedora', 'dnf install'],
  ['rhel', 'dnf install'],
  ['suse', 'zypper install'],
  ['arch', 'pacman -S'],
  ['alpine', 'apk add'],
  ['void', 'xbps-install'],
  ['gentoo', 'emerge'],
]);

const readOsRelease = () => tryOrUndefined(() => readFileSync('/etc/os-release', 'utf8')) ?? '';

function findInstallCommand(osRelease: string): string | undefined {
  const { ID = '', ID_LIKE = '' } = parseEnv(osRelease);
  return [ID, ...ID_LIKE.split(' ')].map((id) => INSTALL_COMMANDS.get(id)).find(Boolean);
}

/** Only for a package that has the same name in every distribution. */
export function describeInstall(name: string, osRelease = readOsRelease()): string {
  const command = findInstallCommand(osRelease);
  if (!command) return `Install your distribution's package "${name}".`;
  return `Run \`${process.getuid?.() === 0 ? '' : 'sudo '}${command} ${name}\`.`;
}

/** For a package of Debian's, which other distributions may call something else. */
export function describeDebianInstall(name: string, osRelease = readOsRelease()): string {
  return findInstallCommand(osRelease) === INSTALL_COMMANDS.get('debian')
    ? describeInstall(name, osRelease)
    : `Install your distribution's package for it, which Debian calls "${name}".`;
}
