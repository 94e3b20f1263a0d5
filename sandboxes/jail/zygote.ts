/**
 * The entry point of a zygote: a process that loads a program once, and then forks a jailed copy of itself whenever the
 * host asks. Its arguments are those of main.ts, then `namespaces` if each copy needs its own, or else empty.
 *
 * A zygote never reads a skill or a call, and a copy keeps none of its descriptors or shared memory. So a copy can
 * neither learn about another copy through it, nor influence it.
 */
import { createRequire } from 'node:module';
import { receiveDescriptors } from '../../src/backends/isolate/descriptor-passing.ts';
import { Kernel } from '../../src/backends/kernel.ts';
import * as seccomp from '../../src/backends/seccomp.ts';
import { createBundle, readFiles } from './bundle.ts';
import { Confinement, NODE_DESCRIPTORS } from './confine.ts';

const [STDIN, STDERR, HOST_SOCKET] = [0, 2, 3];
const [F_GETFD, F_SETFD, F_SETOWN] = [1, 2, 8];
const [SIGCHLD, SIG_IGN, MADV_DONTFORK, ANY_CHILD] = [17, 1, 10, -1];
/** Every kind of namespace except that of mounts, which bubblewrap has made read-only for all copies. */
const NEW_NAMESPACES = seccomp.CLONE_NEW_NAMESPACES & ~0x20000;
const CAPABILITY_VERSION = 0x20080522;
const RESTARTED = 'restarted';

const [programDir = '', koffiPath = '', addonPath = '', namespaces, stage] = process.argv.slice(2);
const kernel = new Kernel(koffiPath);
const confinement = new Confinement(kernel);

/**
 * Node marks V8's heap as not to be inherited, and maps io_uring's rings as shared memory. It does both before any
 * script runs, so it is started again, under a filter that ignores the first and refuses the second.
 */
function restartForkable(): void {
  const ignoreDontFork = seccomp.byArgument(
    { argument: 2, values: [MADV_DONTFORK] },
    seccomp.failWith(0),
    seccomp.allow,
  );
  const rules: [seccomp.Syscall, seccomp.Verdict][] = [
    ['madvise', ignoreDontFork],
    ['io_uring_setup', seccomp.failWith(seccomp.ENOSYS)],
  ];
  kernel.addFilter(seccomp.assembleFilter(kernel.architecture, rules, seccomp.allow), 0);
  kernel.callOrThrow('fcntl', HOST_SOCKET, F_SETFD, 0);
  process.execve?.(process.execPath, [process.execPath, ...process.execArgv, ...process.argv.slice(1), RESTARTED]);
}

function listNodeDescriptors(): number[] {
  const { first, end } = NODE_DESCRIPTORS;
  const all = Array.from({ length: end - first }, (_, index) => first + index);
  return all.filter((descriptor) => kernel.call('fcntl', descriptor, F_GETFD) >= 0);
}

/**
 * The C library's `fork` takes no flags. The system call does not update the library's copy of the thread's id, which
 * stays right because a zygote under bubblewrap and each of its copies are process 1 of their namespaces.
 */
const fork = (): number =>
  namespaces ? kernel.call('clone', NEW_NAMESPACES | SIGCHLD) : kernel.callFunction('fork', 'int');

/** Runs in a new copy, and replaces all that it would otherwise share with the zygote and the other copies. */
function detach([socket = -1, stderr = -1, hostEnd = -1]: number[], inherited: number[]): void {
  kernel.callOrThrow('dup3', stderr, STDERR);
  kernel.callOrThrow('dup3', socket, HOST_SOCKET);
  // The host reads the owner back, which the kernel translates to this process's id in the host's namespace.
  kernel.callOrThrow('fcntl', hostEnd, F_SETOWN, kernel.call('getpid'));
  for (const descriptor of [socket, stderr, hostEnd]) kernel.callOrThrow('close', descriptor);
  // Closing these would let Node's references to them reach whatever is opened next.
  for (const descriptor of inherited) kernel.callOrThrow('dup3', STDIN, descriptor);
  if (kernel.callFunction('uv_loop_fork', 'int', kernel.callFunction('uv_default_loop', 'long')) !== 0)
    throw new Error('the event loop could not be restarted');
  // OpenSSL detects a fork by the process id, which is the same here. V8 seeds each isolate from OpenSSL.
  if (kernel.callFunction('RAND_poll', 'int') !== 1) throw new Error('OpenSSL could not be seeded again');
  // The CPU priority of a session is set as a whole.
  kernel.callOrThrow('setsid');
  // A process starts with every capability in its new user namespace.
  kernel.callOrThrow('capset', Buffer.from(Uint32Array.of(CAPABILITY_VERSION, 0).buffer), Buffer.alloc(24));
}

/** Returns only in a copy. If a fork fails, the host sees the sockets that it sent being closed. */
function serveForks(): void {
  const inherited = listNodeDescriptors();
  // With this, the kernel reaps the copies.
  kernel.callFunction('signal', 'long', SIGCHLD, SIG_IGN);
  for (;;) {
    const descriptors = receiveDescriptors(kernel, HOST_SOCKET);
    if (!descriptors) break;
    if (fork() === 0) {
      detach(descriptors, inherited);
      return;
    }
    for (const descriptor of descriptors) kernel.call('close', descriptor);
  }
  // The copies die with the zygote. While SIGCHLD is ignored, this waits for the last of them.
  kernel.call('wait4', ANY_CHILD);
  process.exit(0);
}

async function forkJailed(): Promise<void> {
  serveForks();
  // The new event loop registers its descriptors during its first turn, which the jail would forbid.
  await new Promise(setImmediate);
  confinement.apply();
}

if (stage === RESTARTED) {
  confinement.dieWithParent();
  confinement.closeDescriptors();
  const addon: unknown = createRequire(import.meta.filename)(addonPath);
  createBundle(programDir, readFiles(programDir), { addon, fork: forkJailed }).load('main.js');
} else restartForkable();
