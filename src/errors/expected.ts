/** A failure that the user can fix: its message is a sentence with the fix, shown without a stack trace. */
export class ExpectedError extends Error {}

/** Bad usage or configuration. `field` names the input at fault, where there is just one. */
export class InputError extends ExpectedError {
  readonly field: string | undefined;

  constructor(message: string, field?: string) {
    super(message);
    this.field = field;
  }
}

/** The input is well formed, but names a job or a blackout that does not exist. */
export class NotFoundError extends InputError {}

/** Another process held a lock for longer than we were willing to wait. */
export class BusyError extends ExpectedError {}

/** Runs a parser, and adds the name of the flag or request field to any InputError that it throws. */
export function inField<T>(field: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${field}: ${error.message}`, field) : error;
  }
}
