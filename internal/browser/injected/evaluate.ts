// Runs a cell's function in the page's main world. Go wraps this file's bundle in a function.
import { decode, encode } from './codec.ts';

type Setup = [subject: '' | 'one' | 'all', handles: number, arg: unknown];

// biome-ignore lint/style/useConst: it is declared by the wrapper, and assigned below
declare let __wheelhouse: (subject: unknown, args: ArrayLike<unknown>) => Promise<unknown>;

/** Encodes a node or a window as a short description, because neither can leave the page. */
function describeNode(value: object, kind: string): string | undefined {
  if (kind === 'Window') return '[Window]';
  const { nodeType, nodeName } = value as Node;
  return kind !== 'Object' && typeof nodeType === 'number'
    ? `[${nodeName} node: return its properties, or use a locator]`
    : undefined;
}

__wheelhouse = async (subject, args) => {
  const setup = args[0] as Setup;
  const handles: unknown[] = [];
  const elements: unknown[] = [];
  for (let i = 1; i < args.length; i++) {
    const list = i <= setup[1] ? handles : elements;
    list[list.length] = args[i];
  }
  const arg = decode(setup[2], handles);
  let value = subject;
  if (typeof subject === 'function')
    value = setup[0] ? subject(setup[0] === 'one' ? elements[0] : elements, arg) : subject(arg);
  return encode(await value, describeNode);
};
