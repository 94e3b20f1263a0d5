/**
 * Has an effect that must not be repeated. The server echoes the secret.
 * @param {{ mark: string, url: string }} input
 */
export default async ({ mark, url }) => {
  const response = await fetch(`${url}/${mark}`, { method: 'POST', headers: { 'x-key': String(process.env.HIDDEN) } });
  console.log(await response.text());
  return mark;
};
