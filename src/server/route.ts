/** A route is data, so that one definition serves the validation, the handler and the OpenAPI document. */
import type * as z from 'zod/mini';
import { applyControls } from '../controls/apply.ts';
import { findJob, type Job } from '../manifest/manifest.ts';
import type { AuditEntry, Author, Change } from '../store/tables/audit.ts';
import type { OpenStore, ServerState, Snapshot } from './state.ts';

/** What is known of a request, even while the store is down. */
export interface RequestContext {
  state: ServerState;
  snapshot: Snapshot;
  now: number;
  /** Whether the request came with a read-only token. */
  isReadOnly: boolean;
  /** The one parameter in the path, if it has one. */
  id: string;
  /** Who makes the request, for the audit trail. */
  author(): Author;
}

export type Context = RequestContext & OpenStore;

export interface Route<Input = unknown, Given = RequestContext> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** As OpenAPI writes it: `/api/blackouts/{id}`. */
  path: string;
  summary: string;
  /** What a success holds, in words and as a schema. */
  returns: string;
  reply: z.ZodMiniType;
  status?: 201;
  /** The query of a GET or a DELETE, and the JSON body of the others. */
  input?: z.ZodMiniType<Input>;
  /** A string is sent as plain text, a `Response` as it is, and anything else as JSON. */
  handle(context: Given, input: Input): unknown;
}

/** Its handler gets the store and the rules. While the store is down, it answers 503. */
export function route<Input = undefined>(definition: Route<Input, Context>): Route {
  return routeWithoutStore<Input>({
    ...definition,
    handle: async (request, input) => definition.handle(await withOpenStore(request), input),
  });
}

export function routeWithoutStore<Input = undefined>(definition: Route<Input>): Route {
  return definition;
}

export async function withOpenStore(request: RequestContext): Promise<Context> {
  return { ...request, ...(await request.snapshot.open) };
}

export function hasBody({ method }: Route): boolean {
  return method !== 'GET' && method !== 'DELETE';
}

/** The job that the path names. */
export function jobOf({ rules, id }: Context): Job {
  return findJob(rules.settings, id);
}

/** Commits changes with their audit entries. Gives the first entry, and the context with the rules that result. */
export async function commit(
  context: Context,
  ...changes: Change[]
): Promise<{ entry: AuditEntry | undefined; changed: Context }> {
  const { state, snapshot, store, author } = context;
  const origin = { site: snapshot.settings.site, author: author(), warn: state.warn };
  const [entry] = await applyControls(store.sql, origin, ...changes);
  return { entry, changed: await withOpenStore({ ...context, snapshot: await state.snapshot() }) };
}
