/** Generates the OpenAPI document from the routes' schemas and the skills' parameters. */
import * as z from 'zod/mini';
import manifest from '../../package.json' with { type: 'json' };
import { type ListedSkill, listSkills } from '../operations/listing.ts';
import { ROLES } from '../store/tokens.ts';
import { defineRoute, type Route } from './route.ts';
import { CALL_FIELDS } from './routes/executions.ts';
import { COMPONENT_SCHEMAS, objectSchema } from './schemas.ts';

/** With more skills than this, the document has only the generic path for calling a skill. */
const MAX_SKILL_PATHS = 200;

const schemaRef = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const jsonContent = (schema: object) => ({ 'application/json': { schema } });

function toJsonSchema(schema: z.core.$ZodType): z.core.JSONSchema.JSONSchema {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}

function responseContent(response: z.ZodMiniType | string): object {
  if (typeof response === 'string') return { [response]: {} };
  const name = Object.entries(COMPONENT_SCHEMAS).find(([, schema]) => schema === response)?.[0];
  return jsonContent(name ? schemaRef(name) : toJsonSchema(response));
}

function toOperation({ method, path, summary, roles, params = {}, query = {}, body, hasRawBody, responses }: Route) {
  const parameters = Object.entries({ path: params, query }).flatMap(([place, shape]) =>
    Object.entries(shape).map(([name, schema]) => ({
      name,
      in: place,
      required: !z.safeParse(schema, undefined).success,
      schema: toJsonSchema(schema),
    })),
  );
  const content = hasRawBody
    ? { 'application/octet-stream': {} }
    : body && jsonContent(toJsonSchema(z.strictObject(body)));
  return {
    operationId: `${method} ${path.replace('/v1', '')}`.toLowerCase().replace(/\W+/g, '_').replace(/_$/, ''),
    summary,
    description: `Requires a token with one of these roles: ${roles.join(', ')}.`,
    parameters,
    ...(content && { requestBody: { content } }),
    responses: {
      ...Object.fromEntries(
        Object.entries(responses).map(([status, response]) => [
          status,
          {
            description: status === '202' ? 'The call has not ended yet.' : 'Success.',
            content: responseContent(response),
          },
        ]),
      ),
      default: { description: 'The request was rejected.', content: jsonContent(schemaRef('Envelope')) },
    },
  };
}

function toSkillPath({ name, description, parameters }: ListedSkill, genericCall: ReturnType<typeof toOperation>) {
  const body = toJsonSchema(z.strictObject(CALL_FIELDS));
  // The `$id` makes references in the skill's schema resolve within that schema, not against this document.
  const input = parameters ? { ...parameters, $id: `urn:skill:${encodeURI(name)}` } : {};
  const requestBody = { content: jsonContent({ ...body, properties: { ...body.properties, input } }) };
  const summary = description.slice(0, 300);
  return { post: { ...genericCall, operationId: `call:${name}`, summary, parameters: [], requestBody } };
}

export function openApiRoute(routes: Route[]): Route {
  return defineRoute('GET', '/openapi.json', {
    summary: 'Get this document. It has a path for each skill that you can call.',
    roles: ROLES,
    responses: { 200: objectSchema },
    async handle({ runtime, identity }) {
      const paths: Record<string, Record<string, ReturnType<typeof toOperation>>> = {};
      for (const route of routes)
        paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: toOperation(route) };
      const genericCall = paths['/v1/skills/{name}/executions']?.post;
      const { skills } = await listSkills(runtime.services, { only: identity.only, caller: identity.name });
      const callable = skills.filter(({ hasEntry }) => hasEntry);
      if (genericCall && callable.length <= MAX_SKILL_PATHS)
        for (const skill of callable)
          paths[`/v1/skills/${encodeURI(skill.name)}/executions`] = toSkillPath(skill, genericCall);
      const schemas = Object.entries(COMPONENT_SCHEMAS).map(([name, schema]) => [name, toJsonSchema(schema)]);
      return {
        openapi: '3.1.0',
        info: { title: manifest.name, version: manifest.version, description: manifest.description },
        security: [{ token: [] }],
        paths,
        components: {
          securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
          schemas: Object.fromEntries(schemas),
        },
      };
    },
  });
}
