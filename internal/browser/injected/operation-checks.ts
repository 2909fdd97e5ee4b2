// The types with which tsc checks main.ts's operations against their declarations in Go.
import type { Operations } from './operations.gen.ts';

type Args<Name extends keyof Operations> = Operations[Name]['args'];
type Result<Name extends keyof Operations> = Operations[Name]['result'];

/** A function for each declared operation, which takes its argument and returns its result. */
export type Implementations = {
  [Name in keyof Operations]: (args: Args<Name>, ...nodes: never[]) => Result<Name> | Promise<Result<Name>>;
};

type Keys<T> = T extends readonly (infer Item)[] ? Keys<Item> : T extends object ? keyof T : never;

/** The top-level keys of a function's argument and result that its declaration lacks. */
type UndeclaredKeys<Name extends keyof Operations, F> = F extends (args: infer A, ...nodes: never[]) => infer R
  ? Exclude<Keys<A>, Keys<Args<Name>>> | Exclude<Keys<Awaited<R>>, Keys<Result<Name>>>
  : never;

/**
 * A table satisfies this if Go declares all its operations, and all the keys that they take and
 * return. Implementations alone would allow extra ones, such as a misspelt optional key.
 */
export type NoUndeclaredNames<Table> = {
  [Name in keyof Table]: Name extends keyof Operations
    ? [UndeclaredKeys<Name, Table[Name]>] extends [never]
      ? unknown
      : { keyNotDeclaredInGo: UndeclaredKeys<Name, Table[Name]> }
    : { operationNotDeclaredInGo: Name };
};
