/** Lists the routes and tools that a running `sandbox serve` and `sandbox mcp` advertise. */
import { serving as overStdio } from '../mcp/support.js';
import { folder } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

/** The OpenAPI document leaves these out. */
const UNDOCUMENTED = ['GET /', 'GET /healthz', 'GET /openapi.json', 'GET /mcp', 'POST /mcp', 'DELETE /mcp'];

/** Its statuses, its query as `?name`, and its body's fields. */
const namesOf = ({ parameters, requestBody, responses }) => [
  ...Object.keys(responses).filter((status) => status !== 'default'),
  ...parameters.filter((parameter) => parameter.in === 'query').map(({ name }) => `?${name}`),
  ...Object.keys(requestBody?.content['application/json']?.schema.properties ?? {}),
];

export async function routes() {
  const { api, tokens, stop } = await serving({});
  const ask = (method, path) => api(method, path, { token: tokens.admin });
  const pairs = Object.entries((await ask('GET', '/openapi.json')).json.paths).flatMap(([path, operations]) =>
    Object.entries(operations).flatMap(([method, operation]) =>
      namesOf(operation).map((name) => [`${path} ${method.toUpperCase()}`, name]),
    ),
  );
  for (const [method, path] of UNDOCUMENTED.map((route) => route.split(' ')))
    if ((await ask(method, path)).status !== 404) pairs.push([path, method]);
  for (const [, name] of (await ask('GET', '/metrics')).text.matchAll(/^# TYPE (sandbox_\w+)/gm))
    pairs.push(['metrics', name]);
  await stop();
  return pairs;
}

export async function mcpTools() {
  const { client } = await overStdio({}, { flags: ['--files', folder()] });
  const { tools } = await client.listTools();
  return tools.flatMap(({ name, inputSchema }) => Object.keys(inputSchema.properties).map((field) => [name, field]));
}
