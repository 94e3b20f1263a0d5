/**
 * The policy says that its effect may be repeated.
 * @param {{ mark: string, url: string }} input
 */
export default async ({ mark, url }) => (await fetch(`${url}/${mark}`)).text().then(() => mark);
