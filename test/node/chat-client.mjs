// Connects clients that declare MCP Apps, over each transport and each version of the protocol.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { connect } from './connect.mjs';

export const CARD = 'wheelhouse/card';
export const APPS = {
  capabilities: { extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } } },
};
export const SESSIONLESS = { versionNegotiation: { mode: { pin: '2026-07-28' } } };

export async function overStdio(t, flags, options) {
  const agent = await connect(flags, undefined, options);
  t.after(() => agent.client.close());
  return agent;
}

export async function overHTTP(t, { url, token }, session, options) {
  const client = new Client({ name: 'test', version: '0' }, options);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp?session=${session}`), { requestInit }));
  t.after(() => client.close());
  return { client };
}

export const showPanel = (client) => client.callTool({ name: 'show_panel', arguments: {} });
