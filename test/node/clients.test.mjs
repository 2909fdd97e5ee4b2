// The official TypeScript clients list the tool and do the demo's task.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { connect } from './connect.mjs';

const clients = {
  'version 1': () => connect([], { Client, StdioClientTransport }),
  'version 2': () => connect(),
  'version 2, on 2026-07-28': async () => {
    const connected = await connect([], undefined, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
    assert.equal(connected.client.getNegotiatedProtocolVersion(), '2026-07-28');
    return connected;
  },
};

for (const [name, open] of Object.entries(clients)) {
  test(name, async (t) => {
    const { client, js } = await open();
    t.after(() => client.close());
    assert.deepEqual(
      (await client.listTools()).tools.map((tool) => tool.name),
      ['js'],
    );
    const [{ text: form }] = await js(`await page.goto('${process.env.SITE}'); await page.snapshot()`);
    const ref = (line) => `await page.ref('${form.match(new RegExp(`${line}.*\\[ref=(\\w+)\\]`))[1]}')`;
    const [image, { text }] =
      await js(`${ref('"Boat name"')}.fill('Kittiwake'); ${ref('"Quay"')}.selectOption('South Quay');
      ${ref('"Shore power"')}.check(); ${ref('button "Book"')}.click(); nodeRepl.emitImage(await page.screenshot()); await page.snapshot()`);
    assert.equal(image.mimeType, 'image/png');
    assert.match(text, /Kittiwake is expected at South Quay, with shore power/);
  });
}
