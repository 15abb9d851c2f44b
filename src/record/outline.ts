/** A manifest as the store keeps it: enough to compare it and to plan by it, and nothing that could be a secret. */
export interface Outline {
  digest: string;
  /** The top-level keys, but for `jobs`, `defaults` and those that say where a host keeps things. */
  keys: Keys;
  jobs: OutlinedJob[];
}

export type Keys = Record<string, unknown>;

export interface OutlinedJob {
  name: string;
  /** What the manifest gives as its id. */
  declaredId: string;
  /** What the store knows it by. After a rename that forgot `id`, that is not the declared one. */
  id: string;
  /** Its keys as typed, with `defaults` filled in. */
  keys: Keys;
  /** The keys whose values may hold a secret, each with a hash in place of it. */
  hashed: Record<string, string>;
  /** A hash of its method, address and body. */
  request: string;
  /** A hash of its path, without the query. */
  endpoint: string;
}
