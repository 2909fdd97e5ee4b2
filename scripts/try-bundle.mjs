// Starts an unpacked MCP bundle as a desktop client does, from the root folder, and has it save a screenshot.
import assert from 'node:assert';
import fs from 'node:fs';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const folder = process.argv[2];
const manifest = JSON.parse(fs.readFileSync(`${folder}/manifest.json`, 'utf8'));
const fill = (_, name) =>
  name === '__dirname' ? folder : manifest.user_config[name.replace('user_config.', '')].default;
const { platform_overrides: overrides, ...defaults } = manifest.server.mcp_config;
const config = { ...defaults, ...overrides[process.platform] };
const { command, args, env } = JSON.parse(JSON.stringify(config).replace(/\$\{(.+?)\}/g, fill));
const client = new Client({ name: 'desktop', version: '1' });
await client.connect(new StdioClientTransport({ command, args, env: { ...process.env, ...env }, cwd: '/' }));
const code = `await page.screenshot({ path: 'a.png' }); require('fs').existsSync('a.png')`;
assert.match(JSON.stringify(await client.callTool({ name: 'js', arguments: { code } })), /=> true/);
await client.close();
