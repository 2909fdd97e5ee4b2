// The official conformance suite, on /mcp. It has no option for a token, and calls tools of its own by name,
// so a relay adds the one and turns the others into cells. The other scenarios need resources, prompts, logging or sampling.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { serve } from './fleet.mjs';
import { fewerIfShort } from './short.mjs';

const IMAGE = 'nodeRepl.emitImage(await page.screenshot({ clip: { x: 0, y: 0, width: 8, height: 8 } }))';
const RESOURCE = `{ type: 'resource', resource: { uri: 'test://berth', mimeType: 'text/plain', text: 'A1' } }`;
const CELLS = {
  test_simple_text: `'moored'`,
  test_image_content: IMAGE,
  test_audio_content: `({ content: [{ type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' }] })`,
  test_embedded_resource: `({ content: [${RESOURCE}] })`,
  test_multiple_content_types: `${IMAGE}; ({ content: [{ type: 'text', text: 'moored' }, ${RESOURCE}] })`,
  test_error_handling: `throw new Error('aground')`,
};
const SCENARIOS =
  `server-initialize ping tools-list tools-call-simple-text tools-call-image tools-call-audio tools-call-embedded-resource
  tools-call-mixed-content tools-call-error server-sse-multiple-streams dns-rebinding-protection`.split(/\s+/);

// The suite imports fs.globSync, which Node 20 lacks, for a command that is not used here.
const moduleOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const FS = moduleOf(`export * from 'node:fs'; export const globSync = undefined;`);
const HOOK = moduleOf(`export const resolve = (name, from, next) =>
  name === 'fs' && from.parentURL.includes('/conformance/dist/') ? { url: ${JSON.stringify(FS)}, shortCircuit: true } : next(name, from);`);
const PRELOAD = moduleOf(`import { register } from 'node:module'; register(${JSON.stringify(HOOK)});`);
const SUITE = fileURLToPath(
  new URL('../../node_modules/@modelcontextprotocol/conformance/dist/index.js', import.meta.url),
);

let server;
const relay = http.createServer(async (request, response) => {
  let body = await text(request);
  const message = JSON.parse(body || '{}');
  const code = CELLS[message.params?.name];
  if (code) body = JSON.stringify({ ...message, params: { ...message.params, name: 'js', arguments: { code } } });
  const { 'content-length': _, ...headers } = request.headers;
  http
    .request(server.url + request.url, {
      method: request.method,
      headers: { ...headers, authorization: `Bearer ${server.token}` },
    })
    .on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)))
    .end(body);
});

before(async () => {
  server = await serve('--policy', 'local');
  await once(relay.listen(0, '127.0.0.1'), 'listening');
});
after(async () => {
  relay.close().closeAllConnections();
  await server.stop();
});

for (const scenario of fewerIfShort(4, SCENARIOS)) {
  test(scenario, async () => {
    const args = [
      '--import',
      PRELOAD,
      SUITE,
      'server',
      '--url',
      `http://127.0.0.1:${relay.address().port}/mcp`,
      '--scenario',
      scenario,
    ];
    const { stdout } = await promisify(execFile)(process.execPath, args).catch((failure) =>
      assert.fail(failure.stdout + failure.stderr),
    );
    assert.match(stdout, /Passed: (\d+)\/\1, 0 failed/);
  });
}
