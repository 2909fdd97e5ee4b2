// Roles and names against Chromium's accessibility tree, and selectors against Playwright's.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before, test } from 'node:test';
import { chromium } from 'playwright-core';
import { connect } from './connect.mjs';
import { names } from './names.mjs';
import { fixed, generated } from './pages.mjs';

const SEEDS = Number(process.env.SEEDS ?? 2);
const pages = {
  fixed,
  names,
  ...Object.fromEntries(Array.from({ length: SEEDS }, (_, i) => [`seed-${i + 1}`, generated(i + 1)])),
};

/** Controls whose role or name a snapshot lends them, or takes in part. */
const lent = `<!doctype html><style>i::before { content: '\\e900' }</style><button><i></i> Save</button><a href=/ title=Structure>office</a>
<div style="cursor:pointer"><b>Plain</b> card</div><span onclick=0 title=Titled></span><div aria-label=Labelled>Text<p>More</div>
<details><summary title=Hint>More</summary></details><div contenteditable aria-label=Editor></div><canvas aria-label=Chart></canvas>
<label><input type=checkbox hidden> Drawn box</label><button aria-label='q" [ref=e2]'></button><a href=/><div role=group>Opaque</div></a>
<button>two\u00a0 words\u200b</button><div role=grid><div role=row><div role=columnheader tabindex=-1 aria-sort=none><span style="cursor:pointer">Fee</span></div></div></div>`;

/** Numbers every element, so that both sides can say which one they mean. */
const NUMBERING = `<script>let count = 0; (function visit(root) { for (const element of root.querySelectorAll('*')) {
  element.setAttribute('data-n', count++); if (element.shadowRoot) visit(element.shadowRoot) } })(document); document.currentScript.remove()</script>`;

const server = createServer((request, response) =>
  response
    .setHeader('content-type', 'text/html; charset=utf-8')
    .end(({ ...pages, lent }[request.url.slice(1)] ?? '') + NUMBERING),
);
let browser, oracle, ours;

before(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  oracle = await browser.newPage();
  ours = await connect(['--max-output', '0']);
});

after(async () => {
  await Promise.all([browser?.close(), ours?.client.close()]);
  server.close();
});

async function open(name) {
  const url = `http://127.0.0.1:${server.address().port}/${name}`;
  await Promise.all([oracle.goto(url), ours.js(`await page.goto('${url}')`)]);
}

/** Where we knowingly differ from Chromium, and why. Each test gets the element's HTML and both answers. */
const KNOWN_NAMES = [
  [
    'Chromium can drop a space beside a hidden element',
    ({ page, theirs, mine }) =>
      page.startsWith('seed') &&
      theirs.name.length < mine.name.length &&
      theirs.name.replaceAll(' ', '') === mine.name.replaceAll(' ', ''),
  ],
  [
    'Chromium saves the work of naming a row from its cells, which ARIA asks for',
    ({ theirs, mine }) => mine.role === 'row' && theirs.role === 'row' && !theirs.name,
  ],
  [
    'Chromium has roles of its own for a table that it takes for layout',
    ({ theirs }) => theirs.role.startsWith('LayoutTable'),
  ],
  [
    'Chromium names a term from its content, which ARIA prohibits',
    ({ theirs, mine }) => mine.role === 'term' && theirs.role === 'term',
  ],
  [
    'Chromium keeps a cell of a presentational table as a generic',
    ({ theirs, mine }) => mine.role === 'none' && theirs.role === 'generic',
  ],
  [
    'Chromium makes a titled section a region, but does not always give it that name',
    ({ html, theirs }) => /^<section title/.test(html) && theirs.role === 'region',
  ],
  [
    'Chromium has roles of its own for elements that ARIA gives none',
    ({ theirs, mine }) => /^[A-Z]|^section(header|footer)$/.test(theirs.role) && mine.role === 'generic',
  ],
  [
    'Chromium names a generic element by its title, which ARIA prohibits',
    ({ theirs, mine }) => theirs.role === mine.role && /^(generic|paragraph)$/.test(mine.role),
  ],
];

async function accessibilityTree() {
  const session = await oracle.context().newCDPSession(oracle);
  const [{ root }, { nodes }] = await Promise.all([
    session.send('DOM.getDocument', { depth: -1, pierce: true }),
    session.send('Accessibility.getFullAXTree'),
  ]);
  const elements = new Map();
  (function visit(node) {
    const at = node.attributes?.indexOf('data-n') ?? -1;
    if (at >= 0)
      elements.set(node.backendNodeId, {
        n: node.attributes[at + 1],
        html: `<${node.localName} ${node.attributes.join(' ')}>`,
      });
    for (const child of [...(node.children ?? []), ...(node.shadowRoots ?? [])]) visit(child);
  })(root);
  return nodes
    .filter((node) => !node.ignored && elements.has(node.backendDOMNodeId))
    .map((node) => ({
      ...elements.get(node.backendDOMNodeId),
      theirs: {
        role: node.role.value.replace(/^image$/, 'img'),
        name: (node.name?.value ?? '').replace(/[ \t\n]+/g, ' ').replace(/^ | $/g, ''),
      },
    }));
}

const SELECTORS = [
  ...[
    'div',
    '.a',
    '.a.b',
    'div .a',
    'div > .b',
    'ul li button',
    '.a + *',
    '.b ~ button',
    'p, h2, button',
    '[title="Save" i]',
    'li:nth-child(2)',
    'input:checked',
    'div:not(.a)',
    'div:not(.a *)',
  ],
  ...[
    'section:has(button)',
    'div:has(> .a)',
    ':is(h2, p) span',
    'button:visible',
    'li:has-text("tide")',
    ':text("save")',
    'span:text-is("Save")',
    ':text-matches("^h.*e$", "i")',
    ':nth-match(button, 2)',
  ],
  ...[
    'text=save',
    'text="Log in"',
    "text='Tide'",
    'text=/caf./i',
    '"Open"',
    'xpath=//li//a',
    '//button/..',
    'id=n1',
    'data-testid=t1',
    'role=button',
    'role=link[name="Save"]',
    'role=button[name=/tide/i]',
  ],
  ...[
    'role=checkbox[checked]',
    'role=button[disabled]',
    'role=heading[level=2]',
    'role=button[include-hidden]',
    'div >> button',
    'ul >> li >> nth=1',
    'button >> nth=-1',
    'li >> text=open',
    'span >> visible=true',
  ],
  ...['*css=li >> text=Save', 'div >> div .a', 'li >> :scope > *', 'button >> xpath=..', 'p >> :scope + *'],
].map((selector) => `locator(${JSON.stringify(selector)})`);

// Two known differences are left out. Playwright takes a section for a region by its attributes alone, where
// HTML-AAM and Chromium ask whether it has a name. And where Playwright finds no element of a role, we try the
// roles that a snapshot lends to controls with none, such as an editor.
const LOCATORS = [
  ...SELECTORS,
  ...'button link textbox checkbox radio switch heading img list listitem paragraph cell row columnheader rowheader combobox option group banner'
    .split(' ')
    .map((role) => `getByRole('${role}')`),
  ...[
    "{ name: 'save' }",
    "{ name: 'Save', exact: true }",
    '{ name: /^(open|港)/i }',
    '{ disabled: false }',
    '{ pressed: true }',
    "{ name: 'tide', includeHidden: true }",
  ].map((options) => `getByRole('button', ${options})`),
  ...['Text', 'Label', 'Placeholder', 'AltText', 'Title'].flatMap((by) => [
    `getBy${by}('tide')`,
    `getBy${by}('Save', { exact: true })`,
    `getBy${by}(/^o/i)`,
  ]),
  "getByText('log in')",
  'getByTestId(/t[12]/)',
  "locator('li').filter({ hasText: 'open' })",
  "locator('li').filter({ hasNotText: /save/i, visible: true })",
  "locator('div', { has: page.getByRole('link') })",
  "locator('li').filter({ hasNot: page.locator('button') })",
  "getByRole('button').and(page.locator('.a'))",
  "getByRole('link').or(page.locator('h2'))",
  "locator('section').locator(page.getByText('Save')).last()",
];

/** Runs on both sides, with either's page. */
async function matches(page, locators) {
  const found = [];
  for (const locator of locators)
    found.push(
      await new Function('page', `return page.${locator}`)(page).evaluateAll((all) =>
        all.map((element) => element.dataset.n).join(),
      ),
    );
  return found;
}

/** Runs in a cell. A line with a ref must find that very element. */
async function findEveryLine(page) {
  const text = `${await page.snapshot({ full: true })}\n${await page.look({ full: true })}`;
  const named =
    /(?:- |: |\| |\] )([a-z]+) ("(?:[^"\\]|\\.)*")((?: \[(?!ref=)(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])*)(?: \[ref=(\w+)\])?/g;
  const lines = new Map([...text.matchAll(named)].map((match) => [match[0].replace(/^\W+/, ''), match]));
  const missed = [];
  for (const [line, [, role, name, facts, ref]] of lines) {
    if (facts.includes('[aria-hidden]')) continue;
    const found = page.getByRole(role, { name: JSON.parse(name), exact: true });
    if ((await (ref ? found.and(page.ref(ref)) : found).count()) === 0) missed.push(line);
  }
  return { checked: lines.size, missed };
}

for (const name of Object.keys(pages)) {
  test(`roles and names on ${name}`, async () => {
    await open(name);
    const nodes = await accessibilityTree();
    assert.ok(nodes.length > 10);
    const answers = await ours.run(
      (page, numbers) => Promise.all(numbers.map((n) => page.locator(`[data-n="${n}"]`).aria())),
      nodes.map(({ n }) => n),
    );
    const differences = nodes
      .map((node, i) => ({ ...node, page: name, mine: answers[i] }))
      .filter(
        (node) =>
          (node.mine.role !== node.theirs.role || node.mine.name !== node.theirs.name) &&
          !KNOWN_NAMES.some(([, applies]) => applies(node)),
      );
    assert.deepEqual(
      differences.map(
        ({ html, mine, theirs }) => `DIFF ${html}: ${mine.role} "${mine.name}", not ${theirs.role} "${theirs.name}"`,
      ),
      [],
    );
  });

  if (name === 'names') continue; // Playwright's names differ from Chromium's there
  test(`selectors on ${name}`, async () => {
    await open(name);
    const [theirs, mine] = await Promise.all([matches(oracle, LOCATORS), ours.run(matches, LOCATORS)]);
    assert.ok(theirs.filter(Boolean).length > LOCATORS.length / 3);
    assert.deepEqual(
      LOCATORS.flatMap((locator, i) => (mine[i] === theirs[i] ? [] : `DIFF ${locator}: ${mine[i]}, not ${theirs[i]}`)),
      [],
    );
  });
}

for (const name of [...Object.keys(pages), 'lent']) {
  test(`every role and name in a snapshot of ${name} finds its element`, async () => {
    await open(name);
    const { checked, missed } = await ours.run(findEveryLine);
    assert.ok(checked > (name.startsWith('seed') ? 0 : 10));
    assert.deepEqual(missed, []);
  });
}
