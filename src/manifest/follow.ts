import { stampOf } from '../env/text-file.ts';
import { type Inspection, inspect, type Purpose } from './settings.ts';
import { type Locations, manifestPathOf } from './site.ts';

/** For a process that outlives an edit: gives the current configuration, and reads it only when it changed. */
export function followConfig(locations: Locations, purpose: Purpose): () => Inspection {
  const manifestPath = manifestPathOf(locations);
  let last: { manifest: string; env: string; inspection: Inspection } | undefined;
  return () => {
    // Stamped before it is read, so that an edit in between is seen next time.
    const manifest = stampOf(manifestPath);
    const env = last && stampOf(last.inspection.site.envFile.path);
    const otherFiles = last ? [...last.inspection.calendarFiles, ...last.inspection.secretFiles] : [];
    const isEdited = otherFiles.some(([path, stamp]) => stampOf(path) !== stamp);
    if (last?.manifest !== manifest || last.env !== env || isEdited) {
      const inspection = inspect(locations, purpose);
      last = { manifest, env: env ?? stampOf(inspection.site.envFile.path), inspection };
    }
    return last.inspection;
  };
}
