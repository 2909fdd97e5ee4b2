// The panel's translations of what a runner or a server says in English.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const source = fileURLToPath(new URL('../../internal/panel/ui/text.ts', import.meta.url));
const { outputFiles } = await build({ entryPoints: [source], bundle: true, format: 'esm', write: false });
const { whyClosed } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

test('reasons for closing that share words get different Chinese sentences', () => {
  const reasons = [
    'an admin released it from its runner, where its logins and files were left',
    'an admin released it from its runner',
    'an admin disabled its runner',
    'an admin turned the browser or the computer off',
    'its account was removed',
    "its account's tokens were revoked",
    'it was parked, its account had more than its share of the runners, and another account needed the slot',
    'its profile moved to another runner',
    'its runner heard from no server for 30s',
    'its runner was lost',
    'its runner was drained',
  ];
  const sentences = reasons.map((reason) => whyClosed(reason, 'zh'));
  for (const sentence of sentences) assert.match(sentence, /^\p{Script=Han}/u);
  assert.equal(new Set(sentences).size, reasons.length);
});

test('a reason with no translation is shown in English', () => {
  assert.equal(whyClosed("the account's runner was renamed", 'zh'), "The account's runner was renamed.");
});
