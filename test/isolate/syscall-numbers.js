/** System call numbers from the kernel's own headers, which Debian has in linux-libc-dev. */
export const HEADERS = {
  x64: '/usr/include/x86_64-linux-gnu/asm/unistd_64.h',
  arm64: '/usr/include/asm-generic/unistd.h',
};

export function syscallsIn(header) {
  const defined = header.matchAll(/^#define __NR(?:3264)?_(\w+)\s+(\d+)/gm);
  const numbers = Object.fromEntries(defined.map(([, name, number]) => [name, Number(number)]));
  return { newfstatat: numbers.fstatat, ...numbers };
}
