// Runs at the start of every document, in our isolated world.
import { watchCopies } from './copies.ts';
import { listen, report } from './listeners.ts';
import { watchSecrets } from './secrets.ts';

listen();
watchSecrets();
watchCopies();

// The user's own browser freezes background tabs. Go unfreezes a tab when it gets this report.
addEventListener('freeze', (event) => event.isTrusted && report('freeze'), true);

// The print dialog blocks the page between these two events.
for (const type of ['beforeprint', 'afterprint']) {
  addEventListener(type, (event) => event.isTrusted && report(type), true);
}

// When control changes while a mouse button is down, Go releases the button with a twist of 359,
// which no mouse reports. The click that would follow that release is suppressed.
let givenUpAt = -1;
addEventListener(
  'pointerup',
  (event) => {
    givenUpAt = event.isTrusted && event.twist === 359 ? event.timeStamp : -1;
  },
  true,
);
for (const type of ['click', 'auxclick']) {
  addEventListener(
    type,
    (event) => {
      if (event.timeStamp !== givenUpAt) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    },
    true,
  );
}

// Go also sets a twist on the middle button, so that its release does not paste the X11 selection.
let refusesPaste = false;
for (const type of ['pointerup', 'pointermove', 'keydown']) {
  addEventListener(
    type,
    (event) => {
      // While another button is held, a release comes as a pointermove.
      if (event.isTrusted) refusesPaste = event instanceof PointerEvent && event.button === 1 && event.twist !== 0;
    },
    true,
  );
}
addEventListener(
  'paste',
  (event) => {
    if (!event.isTrusted || !refusesPaste) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  true,
);
