/** A command about one job, as a message prints it. A name that starts with a dash would be read as a flag. */
export function jobCommand(command: string, job: string, ...flags: string[]): string {
  const words = job.startsWith('-') ? [...flags, '--', job] : [job, ...flags];
  return ['dispatch', command, ...words].join(' ');
}
