import { InputError } from '../errors/expected.ts';

/** An error, a warning or a note about a file. */
export interface Problem {
  file: string;
  line: number | null;
  message: string;
}

/** Reports advice on a value that is accepted. */
export type Note = (message: string) => void;

/** A manifest with 10,000 jobs can have as many errors, and the first hundred say enough. */
const MAX_LISTED = 100;

export class ConfigError extends InputError {
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    const more = problems.length - MAX_LISTED;
    const lines = problems.slice(0, MAX_LISTED).map(formatProblem);
    super(
      [...lines, ...(more > 0 ? [`… and ${more} more; \`dispatch validate\` lists all`] : [])].join('\n'),
    );
    this.problems = problems;
  }
}

export function formatProblem({ file, line, message }: Problem): string {
  return `${file}${line === null ? '' : `:${line}`}: ${message}`;
}
