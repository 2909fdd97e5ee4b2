// The ways in which an operation does not succeed. Go reads them from the envelope.

/** Something in the way now that may not be in a moment. Go tries again. */
export class Obstacle {
  constructor(
    readonly reason: string,
    readonly missing: boolean = false,
  ) {}
}

/** A fault that waiting will not mend. */
export class Refusal {
  constructor(
    readonly message: string,
    readonly code: string = 'execution_error',
  ) {}
}
