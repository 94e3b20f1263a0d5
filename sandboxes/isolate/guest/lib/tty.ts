/** Implements `tty.isatty`, which packages call before printing in color. A skill never has a terminal. */

export default { isatty: (_fd: number) => false };
