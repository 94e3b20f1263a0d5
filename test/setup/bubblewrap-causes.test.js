/** The explanation of each of bubblewrap's errors. test/native/obtaining.test.js causes those that a test can cause. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { findBubblewrapCause } from '../../src/backends/bubblewrap-causes.ts';
import { describeInstall } from '../../src/packages/system-packages.ts';

const REFUSED = 'bwrap: No permissions to create a new namespace, likely because the kernel does not allow…';
const REFUSED_BY_0_8 = 'bwrap: No permissions to creating new namespace, likely because the kernel does not allow…';
const NO_LOOPBACK = 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted';
const NO_MOUNT = 'bwrap: Failed to make / slave: Permission denied';
const UBUNTU = { 'kernel.apparmor_restrict_unprivileged_userns': '1', 'kernel.unprivileged_userns_clone': '1' };

const explain = (stderr, settings = {}, machine = {}) =>
  findBubblewrapCause(stderr, { bubblewrap: '/usr/bin/bwrap', sysctl: (name) => settings[name], ...machine });

test("AppArmor's restriction gets Ubuntu's own profile, under the name that later releases give it", () => {
  for (const stderr of [NO_LOOPBACK, 'bwrap: setting up uid map: Permission denied']) {
    const { cause, fix } = explain(stderr, UBUNTU);
    assert.match(cause, /AppArmor/);
    assert.match(fix, /apt install bubblewrap apparmor-profiles.*-r \/etc\/apparmor\.d\/bwrap-userns-restrict`\.$/);
  }
  const { fix } = explain(NO_LOOPBACK, UBUNTU, { bubblewrap: '/home/a/.cache/bwrap' });
  assert.match(fix, /only \/usr\/bin\/bwrap, which must be the first/);
});

test('a container on such a host gets the profile in deploy/, whichever error comes first', () => {
  const shipped = readFileSync(new URL('../../deploy/apparmor-profile', import.meta.url), 'utf8');
  const rules = shipped.replace(/^#.*/gm, '').replace(/\s+/g, ' ').trim();
  for (const stderr of [
    REFUSED,
    NO_MOUNT,
    NO_LOOPBACK,
    "bwrap: Can't mount proc on /newroot/proc: Operation not permitted",
  ]) {
    const { fix } = explain(stderr, UBUNTU, { isContainer: true, hasSeccompFilter: stderr === REFUSED });
    assert.equal(/On the container's host, run `echo '(.*)' \|/.exec(fix)[1], rules);
    assert.deepEqual(fix.match(/apparmor=[\w-]+/g), ['apparmor=skill-sandbox']);
  }
  assert.match(explain(NO_MOUNT, {}, { isContainer: true }).fix, /^Start .*apparmor=unconfined/);
});

test('each other known error gets the fix for its own cause', () => {
  const fixes = {
    "bwrap: Can't mount devpts on /newroot/dev/pts: Permission denied": /label=disable/,
    "bwrap: Can't mount proc on /newroot/proc: Permission denied": /label=disable/,
    "bwrap: Can't read /proc/sys/kernel/overflowuid: No such file or directory": /ProcSubset/,
    'bwrap: Creating new namespace failed: Resource temporarily unavailable': /TasksMax/,
    'bwrap: Unexpected capabilities but not setuid, old file caps config?': /AmbientCapabilities/,
    'bwrap: loopback: Failed to create NETLINK_ROUTE socket: Address family not supported by protocol': /AF_NETLINK/,
    'bwrap: execvp /bin/bash: No such file or directory': /bash/,
    '/bin/sh: 2: exec: setpriv: not found': /ordinary user/,
  };
  for (const [stderr, fix] of Object.entries(fixes)) assert.match(explain(stderr, UBUNTU).fix, fix, stderr);
});

test("the machine's settings tell apart the causes that share a message", () => {
  for (const stderr of [REFUSED, REFUSED_BY_0_8]) {
    const debian = explain(stderr, { 'kernel.unprivileged_userns_clone': '0' }, { hasSeccompFilter: true });
    assert.match(debian.fix, /kernel\.unprivileged_userns_clone=1/);
    assert.match(explain(stderr, UBUNTU, { hasSeccompFilter: true }).fix, /seccomp=unconfined/);
  }
  const full =
    'bwrap: Creating new namespace failed: nesting depth or /proc/sys/user/max_*_namespaces exceeded (ENOSPC)';
  assert.match(explain(full, { 'user.max_net_namespaces': '0' }).fix, /user\.max_net_namespaces=15000/);
  assert.match(explain(full).cause, /no more namespaces/);
});

test('an error that the settings do not explain is given no cause', () => {
  assert.equal(explain(NO_LOOPBACK), undefined);
  assert.equal(explain(REFUSED), undefined);
  assert.equal(explain("bwrap: Can't find source path /a: No such file or directory", UBUNTU), undefined);
});

test("the install command is the distribution's own, or that of the one it is derived from", () => {
  const commands = {
    'ID=debian': 'apt install',
    'NAME="Linux Mint"\nID=linuxmint\nID_LIKE="ubuntu debian"': 'apt install',
    'ID="rocky"\nID_LIKE="rhel centos fedora"': 'dnf install',
    'ID="opensuse-tumbleweed"\nID_LIKE="opensuse suse"': 'zypper install',
    'ID=manjaro\nID_LIKE=arch': 'pacman -S',
    'ID=alpine': 'apk add',
  };
  for (const [osRelease, command] of Object.entries(commands))
    assert.equal(describeInstall('bubblewrap', osRelease).replace('sudo ', ''), `Run \`${command} bubblewrap\`.`);
  assert.equal(describeInstall('bubblewrap', ''), 'Install your distribution\'s package "bubblewrap".');
});
