/** A host name with its runtime directory, as its last tick left it. */
export interface Host {
  name: string;
  runtimeDir: string;
  at: number;
  state: HostState;
  /** Its latest tick that was `healthy`. */
  healthyAt: number;
  /** Its latest tick at which its manifest was the deciding one. */
  decidedAt: number;
  /** Since when it has been switched on with this manifest. */
  since: number;
  changedEarlier: EarlierChange[];
  /** Of the manifest's file, by which a tick knows it again without hashing it. */
  stamp: string;
  digest: string;
  /** Higher for a manifest that changed later, whatever the clocks say. */
  rank: number;
  /** Each job that the store knows by another id than the declared one, as name and id. */
  ids: [string, string][];
}

/** A job that an earlier manifest added or changed, and whose lane has had no round since. */
export interface EarlierChange {
  jobId: string;
  at: number;
  /** Of the host's earlier manifests that had the job as it is now. */
  digests: string[];
}

/** From the worst to the best. */
export const HOST_STATES = ['off', 'unreachable', 'healthy'] as const;
export type HostState = (typeof HOST_STATES)[number];
