// The card's connection to the MCP host that frames it: JSON-RPC 2.0 over postMessage.

/** A host that answers no request for this long is taken to have dropped it. */
const ANSWER_MS = 45_000;
const METHOD_NOT_FOUND = -32601;

export interface HostContext {
  theme?: 'light' | 'dark';
  locale?: string;
  displayMode?: string;
  availableDisplayModes?: string[];
  containerDimensions?: { height?: number };
}

export interface ToolResult {
  content?: Array<{ text?: string }>;
  isError?: boolean;
  _meta?: Record<string, unknown>;
}

interface Message {
  jsonrpc?: string;
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
}

const unanswered = new Map<Message['id'], (answer: Message) => void>();
const handlers = new Map<string, (params: never) => unknown>([['ping', () => undefined]]);
let lastId = 0;

// The card cannot know its host's origin, and only the parent receives the message.
const post = (message: Message): void => parent.postMessage({ jsonrpc: '2.0', ...message }, '*');

export const notifyHost = (method: string, params: object = {}): void => post({ method, params });

export function askHost<T>(method: string, params: object): Promise<T> {
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    const settle = ({ result, error }: Message): void => {
      clearTimeout(timer);
      unanswered.delete(id);
      if (error) reject(new Error(error.message));
      else resolve(result as T);
    };
    const timer = setTimeout(settle, ANSWER_MS, { error: { message: `The chat did not answer ${method}.` } });
    unanswered.set(id, settle);
    post({ id, method, params });
  });
}

/** Sets the handler of a notification or a request. A request is answered once its handler has finished. */
export function onHost<T>(method: string, handler: (params: T) => unknown): void {
  handlers.set(method, handler);
}

addEventListener('message', async ({ source, data }: MessageEvent<Message | null>) => {
  if (source !== parent || data?.jsonrpc !== '2.0') return;
  const { id, method, params } = data;
  if (method === undefined) return unanswered.get(id)?.(data);
  const handler = handlers.get(method);
  await handler?.(params as never);
  if (id === undefined) return;
  post(handler ? { id, result: {} } : { id, error: { code: METHOD_NOT_FOUND, message: `The card has no ${method}` } });
});
