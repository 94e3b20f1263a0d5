/** Implements `tty.isatty`, which packages call before printing in color. A skill never has a terminal. */

/** A skill never has a terminal. Packages that print in colour ask. */
export default { isatty: (_fd: number) => false };
