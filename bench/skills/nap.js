/** Waits `ms`, or with `spin` computes for that long. With no `ms` it is a trivial call. */
export default async ({ ms, spin }) => {
  if (spin) for (const end = Date.now() + ms; Date.now() < end; );
  else if (ms) await new Promise((resolve) => setTimeout(resolve, ms));
  return 'awake';
};
