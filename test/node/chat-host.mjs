// The page of a chat, which frames a card through the official host bridge. The test gives it
// callTool, which reaches the MCP server.
import { AppBridge, PostMessageTransport } from '@modelcontextprotocol/ext-apps/app-bridge';

// This is the policy that the specification gives to a resource that names no domain.
const POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; media-src 'self' data:; connect-src 'none'";

window.links = [];
window.toModel = [];
window.showCard = async (html, result, theme) => {
  const frame = document.createElement('iframe');
  frame.sandbox = 'allow-scripts';
  frame.style = 'display: block; width: 100%; border: 0';
  document.querySelector('#chat').append(frame);
  const capabilities = { serverTools: {}, openLinks: {} };
  const hostContext = { theme, displayMode: 'inline', availableDisplayModes: ['inline', 'fullscreen'] };
  const bridge = new AppBridge(null, { name: 'chat', version: '0' }, capabilities, { hostContext });
  bridge.oncalltool = ({ name, arguments: given }) => window.callTool({ name, arguments: given });
  bridge.onopenlink = async ({ url }) => window.links.push(url) && {};
  bridge.onmessage = async (message) => window.toModel.push(message) && {};
  bridge.onupdatemodelcontext = async (context) => window.toModel.push(context) && {};
  bridge.onrequestdisplaymode = async ({ mode }) => {
    frame.style.height = '100vh';
    return { mode };
  };
  bridge.onsizechange = ({ height }) => {
    frame.style.height = `${height}px`;
  };
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: {} });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html.replace('<meta', `<meta http-equiv="Content-Security-Policy" content="${POLICY}"><meta`);
  window.bridge = bridge;
};
