/** A skill never has a terminal. Packages that print in colour ask. */
export default { isatty: (_fd: number) => false };
