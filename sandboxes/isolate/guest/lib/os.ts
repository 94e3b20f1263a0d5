/** A fixed machine, which tells nothing of the real one. Its memory is not given, since no figure would be true. */
import { now } from '../core/api.ts';
import { lazy } from './support/lazy.ts';

const HOME = '/home/skill';
const times = () => ({ user: 0, nice: 0, sys: 0, idle: 0, irq: 0 });

export default {
  EOL: '\n',
  devNull: '/dev/null',
  homedir: () => lazy.process().env.HOME ?? HOME,
  tmpdir: () => lazy.process().env.TMPDIR?.replace(/(?<=.)\/$/, '') || '/tmp',
  platform: () => 'linux',
  type: () => 'Linux',
  release: () => '0.0.0',
  version: () => 'sandbox',
  arch: () => 'x64',
  machine: () => 'x86_64',
  endianness: () => 'LE',
  hostname: () => 'sandbox',
  userInfo: () => ({ uid: 1000, gid: 1000, username: 'skill', homedir: HOME, shell: null }),
  availableParallelism: () => 1,
  cpus: () => [{ model: 'sandbox', speed: 0, times: times() }],
  networkInterfaces: () => ({}),
  uptime: () => now() / 1000,
};
