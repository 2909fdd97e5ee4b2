// Carries the panel's requests as calls of the card's tool, which the host passes to the MCP server.
import { pathOf } from '../api.ts';
import { base64Of } from '../dom.ts';
import { t } from '../text.ts';
import type { Transport } from '../transport.ts';
import type { CardRefusal, ChatCardReply, ChatCardRequest } from '../types.gen.ts';
import { whenActive } from './activity.ts';
import { askHost, type ToolResult } from './host.ts';
import { bytesOf, PolledStream } from './polled-stream.ts';

/** The key in a result's _meta of what is meant for the card. */
export const CARD_KEY = 'wheelhouse/card';

function responseOf(reply: ChatCardReply | CardRefusal): Response {
  if (!('refused' in reply))
    return new Response(reply.jpeg ? bytesOf(reply.jpeg) : reply.json, { status: reply.status });
  const message = t(reply.refused === 'runner_busy' ? 'unsent' : 'tooLargeForChat');
  return Response.json({ code: reply.refused, message }, { status: 400 });
}

/** Returns the transport of a card. It calls `expired` if the server no longer takes the token. */
export function toolTransport(session: string, token: string, expired: () => void): Transport {
  const stored = new Map<string, string>();

  async function send(path: string, { body }: RequestInit): Promise<Response> {
    if (!body) await whenActive();
    const request: ChatCardRequest = { route: path.slice(pathOf(session).length) || '/', body: body?.toString() };
    const result = await askHost<ToolResult>('tools/call', { name: 'panel_request', arguments: { token, request } });
    const reply = result._meta?.[CARD_KEY] as ChatCardReply | CardRefusal | undefined;
    // A host that refuses a call may answer with a result of its own. The next call may work.
    if (!reply) throw new Error(t('unsent'));
    if (!('refused' in reply && reply.refused === 'unauthorized')) return responseOf(reply);
    expired();
    throw new Error(t('cardExpired'));
  }

  async function loadPicture(image: HTMLImageElement, path: string): Promise<void> {
    const response = await send(path, {});
    // The host's default policy allows data: images, and not blob: ones.
    if (response.ok) image.src = `data:image/jpeg;base64,${await base64Of(await response.blob())}`;
  }

  return {
    prefix: () => '',
    fetch: send,
    openStream: (path) => new PolledStream(path),
    loadPicture: (image, path) => void loadPicture(image, path).catch(() => undefined), // its alt text shows
    // A host may give several apps one origin, so the card keeps nothing in the browser's storage.
    tabStorage: () => ({
      getItem: (key) => stored.get(key) ?? null,
      setItem: (key, value) => void stored.set(key, value),
      removeItem: (key) => void stored.delete(key),
    }),
  };
}
