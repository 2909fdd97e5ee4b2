// A standard generator makes a TypeScript client from /openapi.json, which runs a cell and a takeover.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { generateSource } from 'oazapfts';
import { localPanel, serve } from './fleet.mjs';

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Generates a client, checks the types of story.ts against it, and runs that. It returns the document. */
async function playStory(place) {
  const dir = mkdtempSync(join(tmpdir(), 'client'));
  const document = await (await fetch(`${place.baseUrl}/openapi.json`)).json();
  writeFileSync(join(dir, 'api.ts'), await generateSource(structuredClone(document), { optimistic: true }));
  copyFileSync(inRepository('test/testdata/client/story.ts'), join(dir, 'story.ts'));
  symlinkSync(inRepository('node_modules'), join(dir, 'node_modules'));
  const config = { extends: inRepository('tsconfig.base.json'), compilerOptions: { noUnusedLocals: false } };
  writeFileSync(join(dir, 'tsconfig.json'), JSON.stringify(config));
  const checked = spawnSync(inRepository('node_modules/.bin/tsc'), ['-p', dir], { encoding: 'utf8' });
  assert.equal(checked.status, 0, checked.stdout + checked.stderr);

  const outfile = join(dir, 'story.mjs');
  await build({ entryPoints: [join(dir, 'story.ts')], bundle: true, format: 'esm', outfile });
  const { story } = await import(pathToFileURL(outfile));
  assert.match(await story(place), /^Name the boat: .*=> Named,Tern/s);
  return document;
}

test('a generated client works locally and on a server, whose documents agree', async (t) => {
  const { url, token } = localPanel();
  const local = await playStory({ baseUrl: url, agentToken: token, personToken: token });
  const server = await serve('--policy', 'local');
  t.after(() => server.stop());
  const hosted = await playStory({ baseUrl: server.url, agentToken: server.token, personToken: server.login });

  const { '/api/app/links': onlyLocal, ...shared } = local.paths;
  assert.equal(onlyLocal.post.operationId, 'createLink');
  for (const [path, operations] of Object.entries(shared)) assert.deepEqual(operations, hosted.paths[path], path);
  const onlyHosted = Object.keys(hosted.paths).filter((path) => !shared[path] && !/\/(admin|attachments)/.test(path));
  assert.equal(onlyHosted.length, 5, onlyHosted.join());
});
