// Runs a cell's function in the page's main world. Go wraps this file's bundle in a function.
import { decode, describeNode, encode } from './codec.ts';

type Setup = [subject: '' | 'one' | 'all' | 'pair', handles: number, arg: unknown, keepsResult: boolean];

// biome-ignore lint/style/useConst: it is declared by the wrapper, and assigned below
declare let __wheelhouse: (subject: unknown, args: ArrayLike<unknown>) => Promise<unknown>;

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
  if (typeof subject === 'function') {
    if (setup[0] === 'pair') value = subject((arg as unknown[])[0], (arg as unknown[])[1]);
    else if (setup[0] === '') value = subject(arg);
    else value = subject(setup[0] === 'one' ? elements[0] : elements, arg);
  }
  return setup[3] ? value : encode(await value, describeNode);
};
