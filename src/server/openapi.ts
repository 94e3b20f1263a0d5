/** The OpenAPI document, from the routes' own schemas and those of the skills. */
import * as z from 'zod/mini';
import manifest from '../../package.json' with { type: 'json' };
import { type ListedSkill, listSkills } from '../operations/listing.ts';
import { ROLES } from '../store/tokens.ts';
import { type Route, route } from './route.ts';
import { CALL_FIELDS } from './routes/executions.ts';
import { anObject, NAMED } from './schemas.ts';

/** Past this many, skills have no path of their own. */
const MOST_SKILLS = 200;

const reference = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const asJson = (schema: object) => ({ 'application/json': { schema } });

function toJsonSchema(schema: z.core.$ZodType): z.core.JSONSchema.JSONSchema {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}

function contentOf(answer: z.ZodMiniType | string): object {
  if (typeof answer === 'string') return { [answer]: {} };
  const name = Object.entries(NAMED).find(([, schema]) => schema === answer)?.[0];
  return asJson(name ? reference(name) : toJsonSchema(answer));
}

function operationOf({ method, path, summary, roles, params = {}, query = {}, body, takesBytes, answers }: Route) {
  const parameters = Object.entries({ path: params, query }).flatMap(([place, shape]) =>
    Object.entries(shape).map(([name, schema]) => ({
      name,
      in: place,
      required: !z.safeParse(schema, undefined).success,
      schema: toJsonSchema(schema),
    })),
  );
  const content = takesBytes ? { 'application/octet-stream': {} } : body && asJson(toJsonSchema(z.strictObject(body)));
  return {
    operationId: `${method} ${path.replace('/v1', '')}`.toLowerCase().replace(/\W+/g, '_').replace(/_$/, ''),
    summary,
    description: `For the roles: ${roles.join(', ')}.`,
    parameters,
    ...(content && { requestBody: { content } }),
    responses: {
      ...Object.fromEntries(
        Object.entries(answers).map(([status, answer]) => [
          status,
          { description: status === '202' ? 'It is under way.' : 'Done.', content: contentOf(answer) },
        ]),
      ),
      default: { description: 'Refused. Nothing was run.', content: asJson(reference('Envelope')) },
    },
  };
}

function pathOf({ name, description, parameters }: ListedSkill, general: ReturnType<typeof operationOf>) {
  const body = toJsonSchema(z.strictObject(CALL_FIELDS));
  // With an id of its own, a reference inside the skill's schema cannot point into this document.
  const input = parameters ? { ...parameters, $id: `urn:skill:${name}` } : {};
  const requestBody = { content: asJson({ ...body, properties: { ...body.properties, input } }) };
  return {
    post: { ...general, operationId: `call:${name}`, summary: description.slice(0, 300), parameters: [], requestBody },
  };
}

export function openApiRoute(routes: Route[]): Route {
  return route({
    method: 'GET',
    path: '/openapi.json',
    summary: 'Get this document. It has a path for each skill that you can call.',
    roles: ROLES,
    answers: { 200: anObject },
    async handle({ runtime, who }) {
      const paths: Record<string, Record<string, ReturnType<typeof operationOf>>> = {};
      for (const one of routes) paths[one.path] = { ...paths[one.path], [one.method.toLowerCase()]: operationOf(one) };
      const general = paths['/v1/skills/{name}/executions']?.post;
      const skills = (await listSkills(runtime.services, { only: who.only, caller: who.name })).skills.filter(
        ({ hasEntry }) => hasEntry,
      );
      for (const skill of skills.length <= MOST_SKILLS ? skills : [])
        if (general) paths[`/v1/skills/${skill.name}/executions`] = pathOf(skill, general);
      return {
        openapi: '3.1.0',
        info: { title: manifest.name, version: manifest.version, description: manifest.description },
        security: [{ token: [] }],
        paths,
        components: {
          securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
          schemas: Object.fromEntries(Object.entries(NAMED).map(([name, schema]) => [name, toJsonSchema(schema)])),
        },
      };
    },
  });
}
