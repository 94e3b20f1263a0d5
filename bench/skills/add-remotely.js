export default async ({ a, b, url }) => (await fetch(`${url}/?a=${a}&b=${b}`)).json();
