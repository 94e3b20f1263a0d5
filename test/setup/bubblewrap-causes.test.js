/** The explanation of each of bubblewrap's errors. test/native/obtaining.test.js causes those that a test can cause. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { findBubblewrapCause } from '../../src/backends/bubblewrap-causes.ts';
import { describeInstall } from '../../src/packages/system-packages.ts';

const REFUSED = 'bwrap: No permissions to create a new namespace, likely because the kernel does not allow…';
const REFUSED_BY_0_8 = 'bwrap: No permissions to creating new namespace, likely because the kernel does not allow…';
const NO_LOOPBACK = 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted';
const UBUNTU = { 'kernel.apparmor_restrict_unprivileged_userns': '1', 'kernel.unprivileged_userns_clone': '1' };

const explain = (stderr, settings = {}, machine = {}) =>
  findBubblewrapCause(stderr, { bubblewrap: '/usr/bin/bwrap', sysctl: (name) => settings[name], ...machine });

test("AppArmor's restriction gets a profile for the bubblewrap that was run", () => {
  for (const stderr of [NO_LOOPBACK, 'bwrap: setting up uid map: Permission denied']) {
    const { cause, fix } = explain(stderr, UBUNTU, { bubblewrap: "/opt/it's mine/bwrap" });
    const [, echo] = /`(echo .*) \| sudo tee (\S+) && sudo apparmor_parser -r \2`/.exec(fix);
    assert.match(cause, /AppArmor/);
    assert.equal(
      execFileSync('sh', ['-c', echo], { encoding: 'utf8' }),
      `abi <abi/4.0>, profile skill-sandbox-bwrap "/opt/it's mine/bwrap" flags=(unconfined) { userns, }\n`,
    );
  }
});

test('no AppArmor profile is suggested for the download, which the user could replace', () => {
  const { fix } = explain(NO_LOOPBACK, UBUNTU, { bubblewrap: '/home/a/.cache/bwrap', isDownloaded: true });
  assert.match(fix, /apt install bubblewrap && .*"\/usr\/bin\/bwrap"/);
  assert.doesNotMatch(fix, /\.cache/);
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
