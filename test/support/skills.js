import { script } from './sandbox.js';

/** Makes the request in its input. Any `$NAME` in there becomes the value of that variable in the sandbox. */
export const FETCHER = script(`
  export default async (input) => {
    const { url, basic, ...init } = JSON.parse(JSON.stringify(input).replace(/\\$([A-Z]+)/g, (_, name) => process.env[name]));
    if (basic) init.headers = { authorization: 'Basic ' + btoa(basic) };
    const response = await fetch(url, init);
    return { code: response.status, headers: Object.fromEntries(response.headers), text: await response.text() };
  };
`);
