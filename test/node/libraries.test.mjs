// Real editors and a real grid. What wheelhouse says of each is checked against the library's own API.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { basename } from 'node:path';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { connect } from './connect.mjs';
import { fewerIfShort, longTest } from './short.mjs';

const CODE = 'def fee(boat):\n    if boat["paid"]:\n\t\treturn (1 < 2)  # & 港\n\nprint(fee(\n  end';
const PROSE = '- Dear <crew> & 港,\n\n    two  spaces\n**last**';
const EDITORS = {
  'codemirror6?': CODE,
  'prosemirror?': PROSE,
  'monaco?': CODE,
  'monaco?editContext': CODE,
  'codemirror5?': CODE,
  'ace?': CODE,
  'lexical?': PROSE,
  'quill?': PROSE,
  'tinymce?': PROSE,
  'wordpress?': PROSE,
};
const CODE_EDITORS = Object.keys(EDITORS).filter((name) => EDITORS[name] === CODE);
const TYPES = { js: 'text/javascript', css: 'text/css' };

const files = new Map();
const server = createServer((request, response) => {
  const name = new URL(request.url, 'http://site').pathname.slice(1);
  const style = files.has(`${name}.css`) ? `<link rel=stylesheet href=/${name}.css>` : '';
  const page = `<!doctype html>${style}<input aria-label=Before><div id=host style="height:300px"></div><script src=/${name}.js></script>`;
  response.setHeader('content-type', `${TYPES[name.split('.')[1]] ?? 'text/html'}; charset=utf-8`);
  setTimeout(() => response.end(files.get(name) ?? page), name === 'slow' ? 150 : 0);
});
let agent;

before(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  agent = await connect();
});

after(async () => {
  await agent?.client.close();
  server.close().closeAllConnections();
});

/** Returns the address of a library's page. It bundles that library the first time, which takes seconds for some. */
async function address(path) {
  const [library] = path.split('?');
  if (!files.has(`${library}.js`)) {
    const { outputFiles } = await build({
      // The pattern also finds a library's worker.
      entryPoints: [fileURLToPath(new URL(`libraries/${library}*.js`, import.meta.url))],
      bundle: true,
      write: false,
      outdir: 'out',
      loader: { '.ttf': 'empty' },
      define: { 'process.env.NODE_ENV': '"production"' },
      logLevel: 'error',
    });
    for (const file of outputFiles) files.set(basename(file.path), file.contents);
  }
  return `http://127.0.0.1:${server.address().port}/${path}`;
}

const textOf = async (code) => (await agent.js(code)).map(({ text }) => text).join('\n');

/** Opens a page, and returns the look at it and its editor's ref. */
async function openEditor(path) {
  const look = await textOf(
    `await page.goto('${await address(path)}', { waitUntil: 'load', timeout: 60000 }); await page.look({ timeout: 60000 })`,
  );
  const ref = /textbox(?! "Before").*?\[ref=(\w+)\]/.exec(look)?.[1];
  assert.ok(ref, look);
  return { look, ref };
}

const fill = (ref, text) =>
  agent.run(
    async (page, { ref, text }) => {
      await page.ref(ref).fill(text, { timeout: 30000 });
      return {
        held: await page.evaluate('held()'),
        value: await page.ref(ref).inputValue(),
        shown: await page.ref(ref).snapshot(),
      };
    },
    { ref, text },
  );

for (const [path, text] of fewerIfShort(1, Object.entries(EDITORS))) {
  test(`fill, inputValue and a look agree with ${path}`, async () => {
    const { look, ref } = await openEditor(path);
    assert.match(look, /old 0(\\n|\n *- text: )old 1/);
    assert.doesNotMatch(look, /only the lines/);

    const filled = await fill(ref, text);
    assert.deepEqual([filled.held, filled.value], [text, text]);
    assert.match(filled.shown, / {4}(if|two)/);

    const emptied = await fill(ref, '');
    assert.deepEqual([emptied.held, emptied.value], ['', '']);
    assert.match(emptied.shown, /\[ref=\w+\]$/, 'a placeholder is not a value');

    await fill(ref, 'tide');
    assert.equal(
      await textOf(`await page.ref('${ref}').pressSequentially('s'); await page.evaluate('held()')`),
      '=> tides',
    );
    await agent.js(`await page.getByLabel('Before').click(); await page.ref('${ref}').click({ timeout: 30000 })`);
  });
}

for (const path of fewerIfShort(1, CODE_EDITORS)) {
  test(`a long text in ${path}`, async () => {
    const { look, ref } = await openEditor(`${path}&lines=600`);
    assert.match(look, /only the lines on screen.*old 0\\nold 1\\n/);
    const read = `await page.getByLabel('Before').focus(); const value = await page.ref('${ref}').inputValue(); await page.keyboard.type('x');
      [value === await page.evaluate('held()'), await page.getByLabel('Before').inputValue()].join()`;
    assert.equal(await textOf(read), '=> true,x');
    const long = Array.from({ length: 400 }, (_, i) => `${' '.repeat(i % 5)}new ${i}`).join('\n');
    const filled = await fill(ref, long);
    assert.deepEqual([filled.held, filled.value], [long, long]);
  });
}

test('a read-only editor fails a fill', async () => {
  const { ref } = await openEditor('monaco?editContext&readOnly');
  await assert.rejects(
    agent.js(`await page.ref('${ref}').fill('new', { timeout: 500 })`),
    /does not hold the text|read-only/,
  );
  assert.equal(await textOf(`await page.evaluate('held()')`), '=> old 0\nold 1');
});

const openGrid = async (query) =>
  textOf(`await page.goto('${await address(`grid?${query}`)}'); await page.look({ timeout: 60000 })`);
const rowAt = (id) => ({ Id: `${id}`, Boat: `Boat ${id}`, Fee: `${(id * 37) % 101}`, Paid: `${id % 2 === 0}` });
const rowsUpTo = (length) => Array.from({ length }, (_, id) => rowAt(id));

async function table(options) {
  const [{ text }, notice] = await agent.js(
    `JSON.stringify(await page.getByRole('grid').table(${JSON.stringify(options)}))`,
  );
  return { rows: JSON.parse(text.slice(3)), notice: notice?.text };
}

test('a virtual grid says its size, and shows its rows in order, each on one line', async () => {
  const look = await openGrid('rows=10000');
  assert.match(look, /grid \[\d+ of 10,000 rows\]/);
  assert.match(look, /- row.*: 1 \| Boat 1 \| 37 \| checkbox.*\n/);
  assert.match(look, /columnheader "Fee".*generic \[hint="filter"\] \[aria-hidden\] \[ref=/);
  const sorted = await textOf(
    `await page.getByRole('columnheader', { name: 'Fee' }).click(); await page.look({ all: true, timeout: 60000 })`,
  );
  const ids = [...sorted.matchAll(/Boat (\d+)/g)].map(([, id]) => Number(id));
  assert.deepEqual(ids.slice(0, 4), [0, 101, 202, 303]);
});

test('table() collects a virtual grid, and says what it left out', async () => {
  await openGrid('rows=120');
  assert.deepEqual(await table({}), { rows: rowsUpTo(120), notice: undefined });
  assert.deepEqual(await table({ maxRows: 50 }), {
    rows: rowsUpTo(50),
    notice:
      'table() gave the first 50 rows of 120. More are collected by scrolling, which is slow: sort or filter the grid first, or raise maxRows.',
  });
  await openGrid('rows=60&remote');
  assert.deepEqual((await table({})).rows, rowsUpTo(60));
});

longTest('table() collects columns that are out of view', async () => {
  await openGrid('rows=20&extra=15');
  const tides = (id) => Object.fromEntries(Array.from({ length: 15 }, (_, i) => [`Tide ${i}`, `${id + i}`]));
  assert.deepEqual(
    (await table({})).rows,
    rowsUpTo(20).map((row, id) => ({ ...row, ...tides(id) })),
  );
});
