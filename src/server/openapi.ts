/** Generates the OpenAPI document from the routes' schemas and the skills' parameters. */
import * as z from 'zod/mini';
import manifest from '../../package.json' with { type: 'json' };
import { type ListedSkill, listSkills } from '../operations/listing.ts';
import { ROLES } from '../store/tokens.ts';
import { defineRoute, type Route } from './route.ts';
import { CALL_FIELDS } from './routes/executions.ts';
import { anObject, COMPONENT_SCHEMAS } from './schemas.ts';

/** With more skills than this, the document has only the generic path for calling a skill. */
const MAX_SKILL_PATHS = 200;

const schemaRef = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const jsonContent = (schema: object) => ({ 'application/json': { schema } });

function toJsonSchema(schema: z.core.$ZodType): z.core.JSONSchema.JSONSchema {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}

function responseContent(answer: z.ZodMiniType | string): object {
  if (typeof answer === 'string') return { [answer]: {} };
  const name = Object.entries(COMPONENT_SCHEMAS).find(([, schema]) => schema === answer)?.[0];
  return jsonContent(name ? schemaRef(name) : toJsonSchema(answer));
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
    description: `For the roles: ${roles.join(', ')}.`,
    parameters,
    ...(content && { requestBody: { content } }),
    responses: {
      ...Object.fromEntries(
        Object.entries(responses).map(([status, answer]) => [
          status,
          { description: status === '202' ? 'It is under way.' : 'Done.', content: responseContent(answer) },
        ]),
      ),
      default: { description: 'Refused. Nothing was run.', content: jsonContent(schemaRef('Envelope')) },
    },
  };
}

function toSkillPath({ name, description, parameters }: ListedSkill, genericCall: ReturnType<typeof toOperation>) {
  const body = toJsonSchema(z.strictObject(CALL_FIELDS));
  // The `$id` makes references in the skill's schema resolve within that schema, not against this document.
  const input = parameters ? { ...parameters, $id: `urn:skill:${name}` } : {};
  const requestBody = { content: jsonContent({ ...body, properties: { ...body.properties, input } }) };
  return {
    post: {
      ...genericCall,
      operationId: `call:${name}`,
      summary: description.slice(0, 300),
      parameters: [],
      requestBody,
    },
  };
}

export function openApiRoute(routes: Route[]): Route {
  return defineRoute({
    method: 'GET',
    path: '/openapi.json',
    summary: 'Get this document. It has a path for each skill that you can call.',
    roles: ROLES,
    responses: { 200: anObject },
    async handle({ runtime, identity }) {
      const paths: Record<string, Record<string, ReturnType<typeof toOperation>>> = {};
      for (const route of routes)
        paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: toOperation(route) };
      const genericCall = paths['/v1/skills/{name}/executions']?.post;
      const skills = (await listSkills(runtime.services, { only: identity.only, caller: identity.name })).skills.filter(
        ({ hasEntry }) => hasEntry,
      );
      for (const skill of skills.length <= MAX_SKILL_PATHS ? skills : [])
        if (genericCall) paths[`/v1/skills/${skill.name}/executions`] = toSkillPath(skill, genericCall);
      return {
        openapi: '3.1.0',
        info: { title: manifest.name, version: manifest.version, description: manifest.description },
        security: [{ token: [] }],
        paths,
        components: {
          securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
          schemas: Object.fromEntries(
            Object.entries(COMPONENT_SCHEMAS).map(([name, schema]) => [name, toJsonSchema(schema)]),
          ),
        },
      };
    },
  });
}
