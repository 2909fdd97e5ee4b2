// Pages for the differential tests: one written by hand, and any number made from a seed.

export const fixed = `<!doctype html><title>Fixed</title>
<style>.pre::before { content: "Pre " } .post::after { content: "\\2192" / " next" } .gone { display: none } .unseen { visibility: hidden }</style>
<header><nav aria-label="Main"><ul><li><a href="#a">One <b>two</b></a><li><a>No address</a></ul></nav></header>
<main><h1>Title <img alt="logo" src="data:,"></h1><div role="heading" aria-level="4">Made heading</div>
<article><header>Inner header</header><p>Some <em>stress</em>, <strong>weight</strong>, <code>code</code> and <del>less</del> <ins>more</ins></p><footer>Inner footer</footer></article>
<section>Nameless</section><section aria-label="Named">Region</section><aside>Aside</aside><search>Find</search><blockquote>Said</blockquote><hr>
<form aria-label="Order"><fieldset><legend>Who</legend>
<label>Wrapped <input></label><label for="far">First</label><label for="far">Second</label><input id="far">
<input title="Titled"><input placeholder="Hinted"><input title="Title wins" placeholder="Hint"><input aria-label="Labelled" title="No">
<span id="p1">Part one</span><span id="p2" hidden>Hidden <i>part</i></span><input aria-labelledby="p1 p2"><input aria-labelledby="missing" aria-label="Fallback">
<button id="self" aria-label="Delete" aria-labelledby="self p1">X</button>
<label><input type="checkbox" checked> Flash <input value="3" aria-label="Count"> times</label><label><input type="radio"> Size <select><option>S<option selected>M</select></label>
<input type="search"><input type="number"><input type="range"><input type="email" list="l"><datalist id="l"></datalist><input type="password" aria-label="PIN">
<input type="submit"><input type="reset"><input type="button" value="Valued"><input type="image" alt="Go" src="data:,"><textarea aria-label="Notes">Text</textarea>
<select multiple aria-label="Many"><optgroup label="Group"><option>A<option label="Bee">B</optgroup></select><progress aria-label="Done"></progress><meter aria-label="Full"></meter><output>7</output>
</fieldset></form>
<button class="pre">Save</button><a href="#b" class="post">Go</a><button><span class="gone">No</span><span class="unseen">Not</span><span aria-hidden="true">Never</span>Yes</button>
<button><div>Two</div><div>blocks</div></button><button>In<span>line</span></button><button title="Only title"></button><button><svg width="9" height="9"><title>Drawn</title></svg></button>
<button><span aria-label="Inner label">x</span></button><button disabled aria-pressed="true">Pressed</button><button role="presentation">Still a button</button><div role="bogus link">Fallback role</div>
<img alt="" src="data:,"><img title="Titled image" src="data:,"><svg role="img" aria-label="Chart" width="9" height="9"></svg>
<table><caption>Boats</caption><thead><tr><th>Name<th scope="col">Berth<tbody><tr><th>Tern<td>4<tr><th scope="row">Skua<td><a href="#c">5</a></table>
<table role="presentation"><tr><td>Layout</table><table role="grid" aria-label="Grid"><tr><td>Grid cell</table><ul role="none"><li>Bare item</ul>
<dl><dt>Term<dd>Meaning</dl><details open><summary>More</summary>Shown</details><dialog open aria-label="Note" style="position:static">Dialog</dialog>
<div role="tablist"><div role="tab" aria-selected="true">Tab one</div></div><div role="switch" aria-checked="true">Lights</div><div role="menu"><div role="menuitem">Cut <kbd>X</kbd></div></div>
<div role="slider" aria-label="Heat" aria-valuenow="3"></div><div role="tree"><div role="treeitem" aria-expanded="true">Branch</div></div><div role="alert">Alarm</div>
<div><template shadowrootmode="open"><button><slot>Default</slot></button><p class="a">Shadow text</p></template><span>Slotted</span></div>
</main><footer>Foot</footer>`;

/** Mulberry32. */
function random(seed) {
  let state = seed;
  return (count) => {
    state = (state + 0x6d2b79f5) | 0;
    let t = Math.imul(state ^ (state >>> 15), 1 | state);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return ((t ^ (t >>> 14)) >>> 0) % count;
  };
}

const WORDS = ['Save', 'save all', 'Open', 'Tide', 'High tide', 'Café', 'Log  in', '港'];

export function generated(seed) {
  const next = random(seed);
  const pick = (list) => list[next(list.length)];
  const word = () => pick(WORDS);
  const extras = () =>
    pick([
      '',
      '',
      '',
      ' class="a"',
      ' class="a b"',
      ' class="b"',
      ` title="${word()}"`,
      ` data-testid="t${next(3)}"`,
      ' hidden',
      ' aria-hidden="true"',
      ' style="visibility:hidden"',
    ]);
  const named = () => pick(['', '', ` aria-label="${word()}"`, ` aria-labelledby="n${next(3)}"`]);
  const several = (make, depth) => Array.from({ length: 1 + next(3) }, () => make(depth)).join(' ');
  const phrase = (depth) =>
    pick([
      word,
      word,
      () => `<span${extras()}>${depth > 0 ? several(phrase, depth - 1) : word()}</span>`,
      () => `<b${extras()}>${word()}</b>`,
      () => `<img alt="${word()}" src="data:,"${extras()}>`,
    ])();
  const control = () =>
    pick([
      () => `<button${extras()}${named()}${pick(['', '', ' disabled'])}>${several(phrase, 1)}</button>`,
      () => `<a href="#"${extras()}${named()}>${several(phrase, 1)}</a>`,
      () =>
        `<label${extras()}>${word()} <input type="${pick(['text', 'checkbox', 'radio'])}"${pick(['', ' checked'])}></label>`,
      () => `<input placeholder="${word()}"${extras()}${named()}>`,
      () => `<input type="submit" value="${word()}"${extras()}>`,
      () => `<span role="${pick(['button', 'checkbox', 'link', 'switch'])}"${extras()}${named()}>${phrase(1)}</span>`,
    ])();
  const block = (depth) =>
    depth === 0
      ? control()
      : pick([
          control,
          () => `<h2${extras()}>${several(phrase, 1)}</h2>`,
          () => `<p${extras()}>${several(phrase, 1)} ${control()}</p>`,
          () => `<div${extras()}>${several(block, depth - 1)}</div>`,
          () => `<section${extras()}${named()}>${several(block, depth - 1)}</section>`,
          () => `<ul${extras()}>${several((inner) => `<li${extras()}>${several(block, inner)}</li>`, depth - 1)}</ul>`,
          () =>
            `<div${extras()}><template shadowrootmode="open">${several(block, depth - 1)}<slot></slot></template>${several(block, depth - 1)}</div>`,
        ])();
  const labels = [0, 1, 2].map((n) => `<div id="n${n}"${n === 2 ? ' hidden' : ''}>${word()}</div>`).join('');
  return `<!doctype html><title>Seed ${seed}</title>${labels}${Array.from({ length: 12 }, () => block(3)).join('\n')}`;
}
