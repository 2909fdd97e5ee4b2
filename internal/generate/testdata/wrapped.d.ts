export type Wait = { timeout?: number };
export type Maybe<T> = T | null;
export type State =
  | 'open'
  | 'a,  b';
export type Click = Wait & {
  /** A comment inside a type. */
  force?: boolean;
  trial?: boolean;
};

export interface Base<T> {
  readonly value: T;
}

/**
 * @at page.widget()
 * @page widgets
 */
export interface Widget extends Base<string> {
  /**
   * A comment over
   * two lines.
   * @needs script
   * @hidden
   * @command widget.drag how=slowly
   */
  wrapped(
    to: { x: number; y: number }, // a comment between parameters
    steps?: number,
    options?: Omit<Click, 'trial'>,
  ): Promise<
    Maybe<string>
  >;
  /** By name. */
  overloaded(name: string): Promise<void>;
  /** By index. */
  overloaded(index: number, options?: Click): Promise<void>;
  shifted(options?: Wait): void;
  shifted(name: string, options?: Wait): void;
  generic<T, R extends Array<T>>(map: (item: T) => Promise<R>, options?: Wait | (() => void)): R;
  'new'(): Widget;
}
