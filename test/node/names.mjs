// A page of hard cases for accessible names, which differential.test.mjs compares with Chromium's own tree.

export const names = `<!doctype html><title>Names</title>
<style>.alt::before { content: "★" / "Starred " attr(data-by) " " } .mute::before { content: "★" / "" } .stack > * { display: block }</style>
<button>Log&nbsp;in</button><a href="#">&nbsp;Tide&nbsp;&nbsp;table&nbsp;</a><h2>High  &nbsp;  water</h2><nav aria-label="Quays&nbsp;"></nav>
<dl><dt aria-label="Draught">D</dt><dd aria-labelledby="metres">2</dd></dl><span id="metres">Metres</span>
<p aria-label="Summary">Text</p><code aria-label="Call sign">x</code><time aria-label="Noon">12</time><strong title="Loud">y</strong>
<div role="generic" aria-label="Plain">z</div>

<h3><a href="#" aria-labelledby="flag3">skipped</a> <a href="#">before <img id="flag3" alt="Green" src="data:,"> after</a></h3>
<button aria-labelledby="metres metres">Twice</button><button id="ping" aria-labelledby="pong">Ping</button><button id="pong" aria-labelledby="ping">Pong</button>
<button>Depth<span aria-labelledby="metres">m</span>now</button>

<button aria-labelledby="h1"></button><span id="h1" hidden>Fog <span hidden>bank</span> <span aria-hidden="true">ahead</span></span>
<button aria-labelledby="h2" aria-label="Fallback"></button><span id="h2"><span style="visibility:hidden">Unseen</span></span>
<button aria-labelledby="h3"></button><span id="h3" style="visibility:collapse">Low <b>tide</b></span>
<button aria-labelledby="h4"></button><div hidden><span id="h4">Inside <i>hidden</i><style>b {}</style></span></div>
<button>Shown <span style="visibility:hidden">not <span style="visibility:visible">again</span></span></button>
<button>Live <span inert>inert</span></button><button>Open <span style="content-visibility:hidden;display:inline-block">skipped</span></button>

<button class="alt" data-by="Ada">boat</button><button class="mute">Quiet</button><a href="#" class="stack"><span>One</span><span>two</span></a>
<button>Line<br>break</button><button>Split<!-- here -->word</button>
<button><img role="presentation" alt="Ignored" src="data:,">Kept</button>
<div role="button" aria-owns="owned">Owner</div><div id="owned">owned</div>
<div role="tree"><div role="treeitem">Branch<div role="group"><div role="treeitem">Leaf</div></div></div></div>
<a href="#"><ul><li>First<li>Second</ul></a>
<a href="#"><article><h4>News</h4><p>Story</p></article></a><a href="#"><table><tr><td>Cell<td>mate</table></a>

<label><input type="checkbox"> Ring <span role="spinbutton" aria-valuenow="2" aria-valuetext="two">2.0</span> bells</label>
<label><input type="checkbox"> Ring <input type="range" max="5" value="4"> bells</label>
<label><input type="checkbox"> Use <span role="combobox" tabindex="0" aria-label="Sail">jib</span> now</label>
<label><input type="checkbox"> Use <span role="listbox"><span role="option">jib</span><span role="option" aria-selected="true">main</span></span> now</label>
<span id="lead">Lead</span><label for="both">Label</label><input id="both" type="submit" aria-labelledby="lead both">
<label for="pressed">Outer</label><button id="pressed">Inner</button>
<input type="image" title="Titled" src="data:,"><input type="submit" title="Tip"><input type="button" title="Tip"><textarea placeholder="Hint"></textarea>
<div role="textbox" aria-placeholder="Prompt"></div><table title="Tip"><tr><th>A<th>B<tr><td>1<td>2</table>
<svg role="group" width="40" height="20"><a href="#" xlink:title="Buoy"><circle r="5"/></a><a xlink:href="#"><title>Beacon</title><circle r="5"/></a><a href="#"><text y="9">Light</text></a></svg>

<x-own role-is="button" label-is="Close">×</x-own><x-own role-is="checkbox">Moored</x-own><x-own role-is="tab" role="link" aria-label="Attribute" label-is="Internal">t</x-own>
<label for="dial">Throttle</label><x-own id="dial" role-is="slider" tabindex="0"></x-own><x-own role-is="group" labelled-by="lead">g</x-own>
<button>Add <x-own role-is="img" label-is="anchor"></x-own></button><button id="reflected">?</button>
<script>
  customElements.define('x-own', class extends HTMLElement {
    static formAssociated = true;
    constructor() {
      super();
      const own = Object.assign(this.attachInternals(), { role: this.getAttribute('role-is'), ariaLabel: this.getAttribute('label-is') });
      if (this.hasAttribute('labelled-by')) own.ariaLabelledByElements = [document.getElementById(this.getAttribute('labelled-by'))];
    }
  });
  reflected.ariaLabelledByElements = [lead, metres];
</script>`;
