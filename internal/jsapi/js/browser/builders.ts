// The methods that build locators, such as getByRole. A locator is plain data: a chain of steps
// that the runner resolves each time the locator is used.

import type * as API from '../../manifest/api.d.ts';
import { requireString } from '../arguments.ts';
import { setup } from '../host.ts';
import type { Query, Step as RunnerStep } from '../types.gen.ts';
import { expose, setBrowserOf } from './expose.ts';
import type { Link } from './link.ts';
import { matchOf } from './matching.ts';
import * as generated from './members.gen.ts';

/** A step as a cell builds it. Go reads a missing index as zero, and adds the parsed CSS itself. */
export interface Step extends Omit<RunnerStep, 'index' | 'steps' | 'css'> {
  index?: number;
  steps?: Step[];
}

export interface Chain {
  link: Link;
  /** The id of the frame to start in, or '' for the main frame. */
  frame: string;
  steps: Step[];
  /** The locator as the cell wrote it, for error messages. */
  label: string;
  /** The text from describe(). */
  description?: string;
  /** Set if the chain starts at an ElementHandle, whose element can be read after it has left the page. */
  isHandle?: boolean;
}

const chains = new WeakMap<object, Chain>();

export const isBuilder = (value: unknown): value is Builders => chains.has(value as object);

export function chainOf(builder: object): Chain {
  const chain = chains.get(builder);
  if (!chain)
    throw new TypeError(`expected a locator, not ${builder instanceof Promise ? 'a promise' : typeof builder}`);
  return chain;
}

export type CellQuery = Partial<Omit<Query, 'steps'>> & { steps: Step[] };

/**
 * Returns a locator in the form that the runner takes. With 'wait', for an action or a wait, locator handlers may
 * run. With 'read', an ElementHandle's element is found even if it has left the page.
 */
export function queryOf(builder: object, options?: API.Wait | null, use: 'read' | 'wait' = 'read'): CellQuery {
  const { link, frame, steps, label, isHandle } = chainOf(builder);
  const { noWaitAfter } = (options ?? {}) as { noWaitAfter?: boolean };
  const query = { frame, steps, label, timeout: link.timeout(options), noWaitAfter };
  if (use === 'wait') return { ...query, runsHandlers: true };
  return isHandle ? { ...query, steps: steps.with(0, { ...(steps[0] as Step), states: { detached: true } }) } : query;
}

function written(value: unknown): string {
  if (isBuilder(value)) return chainOf(value).label;
  if (typeof value === 'string') return `'${value.replaceAll("'", "\\'")}'`;
  if (typeof value !== 'object' || value === null || value instanceof RegExp) return String(value);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{ ${fields.map(([name, field]) => `${name}: ${written(field)}`).join(', ')} }`;
}

export function extend(from: object, steps: Step[], method: string, ...args: unknown[]): Chain {
  const chain = chainOf(from);
  const call = `${method}(${args
    .filter((arg) => arg !== undefined)
    .map(written)
    .join(', ')})`;
  const label = chain.label ? `${chain.label}.${call}` : call;
  return { ...chain, steps: [...chain.steps, ...steps], label, description: undefined };
}

/**
 * Returns the steps of a locator that is passed to another, as in filter({ has: inner }). It drops
 * the leading steps with which both locators enter the same frame.
 */
export function innerSteps(outer: object, inner: object): Step[] {
  const [a, b] = [chainOf(outer), chainOf(inner)];
  if (a.link !== b.link) throw new TypeError('both locators must come from the same tab');
  const entry = b.steps.findLastIndex((step) => step.kind === 'frame' || step.kind === 'anyFrame') + 1;
  if (JSON.stringify(b.steps.slice(0, entry)) !== JSON.stringify(a.steps.slice(0, entry)))
    throw new TypeError('both locators must be in the same frame');
  return b.steps.slice(entry);
}

export function filterSteps(outer: object, { has, hasNot, hasText, hasNotText, visible }: API.Filter = {}): Step[] {
  const steps: Step[] = [];
  if (hasText !== undefined) steps.push({ kind: 'hasText', match: matchOf(hasText) });
  if (hasNotText !== undefined) steps.push({ kind: 'hasNotText', match: matchOf(hasNotText) });
  if (has) steps.push({ kind: 'has', steps: innerSteps(outer, has) });
  if (hasNot) steps.push({ kind: 'hasNot', steps: innerSteps(outer, hasNot) });
  if (visible !== undefined) steps.push({ kind: 'visible', value: `${Boolean(visible)}` });
  return steps;
}

/** locator.ts sets these functions. Its classes extend Builders, so this file cannot import them. */
export const make = {} as { locator(chain: Chain): API.Locator; frameLocator(chain: Chain): API.FrameLocator };

function byAttribute(
  from: object,
  method: string,
  name: string,
  text: API.Text,
  options?: API.Exact,
  exact?: boolean,
): API.Locator {
  return make.locator(
    extend(from, [{ kind: 'attr', value: name, match: matchOf(text, exact ?? options?.exact) }], method, text, options),
  );
}

export class Builders implements API.Builders {
  constructor(chain: Chain) {
    chains.set(this, chain);
    setBrowserOf(this, chain.link.browser);
  }

  locator(selector: string | API.Locator, options?: API.Filter): API.Locator {
    const step = isBuilder(selector)
      ? { kind: 'within', steps: innerSteps(this, selector) }
      : { kind: 'selector', value: requireString(selector, 'a selector') };
    return make.locator(extend(this, [step, ...filterSteps(this, options)], 'locator', selector, options));
  }

  getByRole(role: string, options?: API.ByRole): API.Locator {
    const { name, description, exact, ...states } = options ?? {};
    const step = {
      kind: 'role',
      value: requireString(role, 'a role'),
      match: name === undefined ? undefined : matchOf(name, exact),
      states,
    };
    const described = description === undefined ? [] : [{ kind: 'description', match: matchOf(description, exact) }];
    return make.locator(extend(this, [step, ...described], 'getByRole', role, options));
  }

  getByText(text: API.Text, options?: API.Exact): API.Locator {
    return make.locator(
      extend(this, [{ kind: 'text', match: matchOf(text, options?.exact) }], 'getByText', text, options),
    );
  }

  getByLabel(text: API.Text, options?: API.Exact): API.Locator {
    return make.locator(
      extend(this, [{ kind: 'label', match: matchOf(text, options?.exact) }], 'getByLabel', text, options),
    );
  }

  getByPlaceholder(text: API.Text, options?: API.Exact): API.Locator {
    return byAttribute(this, 'getByPlaceholder', 'placeholder', text, options);
  }

  getByAltText(text: API.Text, options?: API.Exact): API.Locator {
    return byAttribute(this, 'getByAltText', 'alt', text, options);
  }

  getByTitle(text: API.Text, options?: API.Exact): API.Locator {
    return byAttribute(this, 'getByTitle', 'title', text, options);
  }

  getByTestId(id: API.Text): API.Locator {
    return byAttribute(this, 'getByTestId', setup.testIdAttribute, id, undefined, true);
  }

  frameLocator(selector?: string): API.FrameLocator {
    if (selector === undefined && chainOf(this).steps.length === 0)
      return make.frameLocator(extend(this, [{ kind: 'anyFrame' }], 'frameLocator'));
    return make.frameLocator(
      extend(
        this,
        [{ kind: 'selector', value: requireString(selector, 'a selector') }, { kind: 'frame' }],
        'frameLocator',
        selector,
      ),
    );
  }
}
expose(Builders, generated.Builders, 'page');

/** Returns a locator that always resolves to the element with this snapshot ref. */
export function pinned(from: object, ref: string): API.Locator {
  return make.locator({ ...chainOf(from), steps: [{ kind: 'ref', value: ref }], label: `ref('${ref}')` });
}
