/** What `install` and `uninstall` are asked, and what they answer, for a crontab line and a unit alike. */
import type { Settings } from '../manifest/settings.ts';
import type { Locations } from '../manifest/site.ts';
import type { Account } from './crontab/table.ts';
import type { Move, Place } from './runtime-place.ts';

export interface InstallRequest {
  locations: Locations;
  account: Account;
  dryRun: boolean;
}

export interface InstallResult {
  name: string;
  user: string;
  changed: boolean;
  difference: string[];
  backup: string | null;
  warnings?: string[];
  /** Set by `install`: where it has moved the runtime directory, or null if it has not. */
  moved?: Move | null;
  /** Set when it concerns a systemd unit: its path, or null if there is none. */
  unit?: string | null;
}

/**
 * Creates or moves the runtime directory, and gives the id of the store that the installed command will name. It is
 * passed in, since this folder may not import the store. `installedId` is the id that the command names now.
 */
export type PrepareStore = (
  settings: Settings,
  place: Place,
  installedId: string | undefined,
) => Promise<{ storeId: string | undefined; warnings: string[] }>;
