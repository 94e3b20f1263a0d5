/** Implements `node:os` with fixed values that reveal nothing about the host. Memory figures are the isolate's. */
import { callWorker, now } from '../core/api.ts';
import { lazy } from './support/lazy.ts';

const HOME = '/home/skill';
const times = () => ({ user: 0, nice: 0, sys: 0, idle: 0, irq: 0 });

function tmpdir(): string {
  const { env } = lazy.process();
  return (env.TMPDIR || env.TMP || env.TEMP || '/tmp').replace(/(?<=.)\/$/, '');
}

const os = {
  EOL: '\n',
  devNull: '/dev/null',
  homedir: () => lazy.process().env.HOME ?? HOME,
  tmpdir,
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
  totalmem: () => callWorker('resources', null).value.totalMemory,
  freemem: () => callWorker('resources', null).value.freeMemory,
  loadavg: () => [0, 0, 0],
  getPriority: () => 0,
  constants: callWorker('osConstants', null).value,
  uptime: () => now() / 1000,
};

// In Node, `${os.platform}` without the call also yields the value, and some scripts rely on that.
for (const member of Object.values(os))
  if (typeof member === 'function') Object.assign(member, { [Symbol.toPrimitive]: () => String(member()) });

export default os;
