// Runs at the start of every document, in our isolated world.
import { watchCopies } from './clipboard-copy.ts';
import { installListeners, report } from './listeners.ts';
import { CANCELLED_RELEASE_TWIST } from './operations.gen.ts';
import { watchSecrets } from './secrets.ts';

installListeners();
watchSecrets();
watchCopies();

// The user's own browser freezes background tabs. Go unfreezes a tab when it gets this report.
addEventListener('freeze', (event) => event.isTrusted && report({ kind: 'freeze' }), true);

// The print dialog blocks the page between these two events.
for (const type of ['beforeprint', 'afterprint'] as const) {
  addEventListener(type, (event) => event.isTrusted && report({ kind: type }), true);
}

// When control changes while a mouse button is down, Go releases the button with a twist that no
// mouse reports. The click that would follow that release is suppressed.
let cancelledReleaseAt = -1;
addEventListener(
  'pointerup',
  (event) => {
    cancelledReleaseAt = event.isTrusted && event.twist === CANCELLED_RELEASE_TWIST ? event.timeStamp : -1;
  },
  true,
);
for (const type of ['click', 'auxclick']) {
  addEventListener(
    type,
    (event) => {
      if (event.timeStamp !== cancelledReleaseAt) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    },
    true,
  );
}

// Go sets NO_PASTE_TWIST on the middle button, so that its release does not paste the X11 selection.
// Any twist counts here, since a cancelled release must not paste either.
let suppressPaste = false;
for (const type of ['pointerup', 'pointermove', 'keydown']) {
  addEventListener(
    type,
    (event) => {
      // While another button is held, a release comes as a pointermove.
      if (event.isTrusted) suppressPaste = event instanceof PointerEvent && event.button === 1 && event.twist !== 0;
    },
    true,
  );
}
addEventListener(
  'paste',
  (event) => {
    if (!event.isTrusted || !suppressPaste) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  true,
);
