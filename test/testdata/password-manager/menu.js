// Shows a menu as password managers do: in an extension frame, inside a closed shadow root.
const menuURL = chrome.runtime.getURL('menu.html');

function addFrame() {
  const host = document.body.appendChild(document.createElement('div'));
  const frame = host.attachShadow({ mode: 'closed' }).appendChild(document.createElement('iframe'));
  frame.addEventListener('load', () => {
    document.body.dataset.menus = Number(document.body.dataset.menus ?? 0) + 1;
  });
  return frame;
}

document.querySelector('#email')?.addEventListener('focus', () => {
  addFrame().src = menuURL;
});

// This frame has no src, so nothing in the page shows that it is an extension's.
document.querySelector('#disguised')?.addEventListener('click', () => {
  addFrame().contentWindow.location = menuURL;
});
