// The two errors that an operation can throw. main.ts sends their fields to Go as JSON.
import type { NotActionable } from './operations.gen.ts';

/**
 * A NotActionableError reports a condition that may soon pass, such as a covered element. Go
 * retries.
 */
export class NotActionableError implements NotActionable {
  constructor(
    readonly reason: string,
    readonly missing: boolean = false,
  ) {}
}

/** An OperationError reports a failure that waiting will not fix. Go does not retry. */
export class OperationError {
  constructor(
    readonly message: string,
    readonly code: string = 'execution_error',
  ) {}
}
