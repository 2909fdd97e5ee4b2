// Runs at the start of every document, in our isolated world.
import { watchCopies } from './copies.ts';
import { listen, report } from './listeners.ts';
import { watchSecrets } from './secrets.ts';

listen();
watchSecrets();
watchCopies();

// A person's browser freezes tabs that are out of sight. See thaw in beside.go.
addEventListener('freeze', (event) => event.isTrusted && report('freeze'), true);

// The print dialog blocks its page between these two events. See print.go.
for (const type of ['beforeprint', 'afterprint']) {
  addEventListener(type, (event) => event.isTrusted && report(type), true);
}

// A button that was released because its driver lost control makes no click. See givenUp in takeover.go.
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

// The middle button pastes nothing if Go sent it. See noPasteTwist in input.go.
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
