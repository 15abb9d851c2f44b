import { type ComponentChild, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Overview } from '../overview.ts';

export interface Notice {
  tone: 'PASS' | 'SKIP' | 'FAIL';
  text: ComponentChild;
  /** The job whose trouble it is about. The notice goes once that job has no open slot left. */
  troubleOf?: string | undefined;
}

/** What every part of a signed-in page can reach. */
interface Site {
  overview: Overview;
  /** Shows a dialog, in place of any other. */
  open(dialog: ComponentChild): void;
  /** Shows a notice, in place of any other on that topic. */
  notify(topic: string, notice: Notice): void;
}

export const SiteContext = createContext<Site>(undefined as never);

export function useSite(): Site {
  return useContext(SiteContext);
}
