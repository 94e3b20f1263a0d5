/**
 * Puts the value of a secret wherever it can.
 * @param {{ mark: string, url: string }} input
 */
export default async ({ mark, url }) => {
  const value = String(process.env.EXPOSED);
  console.error(value);
  await fetch(`${url}/${value}`);
  return { status: 'error', error: { message: `${mark} ${value}`, code: value }, data: { [value]: value } };
};
