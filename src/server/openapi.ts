import * as z from 'zod/mini';
import { version } from '../../package.json';
import { hasBody, type Route, routeWithoutStore } from './route.ts';
import { NAMED } from './schemas.ts';

const text = { type: 'string' };
const REFUSAL = {
  description: 'A refusal. Nothing was changed.',
  content: {
    'application/json': {
      schema: {
        type: 'object',
        properties: {
          ok: { const: false },
          error: {
            type: 'object',
            properties: { error_code: text, message: text, field: { type: ['string', 'null'] } },
          },
        },
      },
    },
  },
};

/** The routes, and one more that describes them all. */
export function withOpenApi(routes: Route[]): Route[] {
  const all: Route[] = [
    ...routes,
    routeWithoutStore({
      method: 'GET',
      path: '/api/openapi.json',
      summary: 'This document',
      returns: 'OpenAPI 3.1',
      reply: z.record(z.string(), z.unknown()),
      handle: () => documentOf(all),
    }),
  ];
  return all;
}

function documentOf(routes: Route[]): object {
  const schemas = {};
  const paths: Record<string, object> = {
    '/healthz': {
      get: {
        summary: 'Whether the server is up',
        security: [],
        responses: { 200: successOf('It is up', z.looseObject({ ok: z.literal(true) }), schemas) },
      },
    },
  };
  for (const each of routes)
    paths[each.path] = { ...paths[each.path], [each.method.toLowerCase()]: operationOf(each, schemas) };
  return {
    openapi: '3.1.0',
    info: { title: 'dispatch operations API', version },
    security: [{ bearer: [] }],
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      responses: { Refusal: REFUSAL },
      schemas,
    },
    paths,
  };
}

function operationOf(each: Route, schemas: object): object {
  const schema = each.input && z.toJSONSchema(each.input, { io: 'input', unrepresentable: 'any' });
  const inPath = [...each.path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: text,
  }));
  const inQuery = Object.entries(hasBody(each) ? {} : (schema?.properties ?? {})).map(([name, schema]) => ({
    name,
    in: 'query',
    schema,
  }));
  const success = successOf(each.returns, each.reply, schemas);
  if (inQuery.some(({ name }) => name === 'format')) success.content['text/csv'] = { schema: text };
  return {
    summary: each.summary,
    parameters: [...inPath, ...inQuery],
    ...(hasBody(each) ? { requestBody: { content: { 'application/json': { schema } } } } : {}),
    responses: {
      [each.status ?? 200]: success,
      default: { $ref: '#/components/responses/Refusal' },
    },
  };
}

/** The named schemas that it refers to are added to `schemas`. */
function successOf(description: string, reply: z.ZodMiniType, schemas: object) {
  // In a list, so that a reply which is itself named becomes a reference too.
  const written = JSON.stringify(z.toJSONSchema(z.array(reply), { metadata: NAMED }));
  const { items: schema, $defs } = JSON.parse(written.replaceAll('#/$defs/', '#/components/schemas/'));
  Object.assign(schemas, $defs);
  return {
    description,
    content: { [schema.type === 'string' ? 'text/plain' : 'application/json']: { schema } },
  };
}
